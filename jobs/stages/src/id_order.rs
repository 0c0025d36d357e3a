//! The order of a column of ids.

use std::cmp::Ordering;

use itemcf_engine::Texts;
use itemcf_engine::shuffle::{KeyOrder, leading_bytes};

/// How the ids of one column are ordered and spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdOrder {
    /// Every id is an integer: by value, then by bytes. `7.0`, as data frames write it, is `7`.
    Integers,
    /// By bytes.
    Text,
}

impl IdOrder {
    /// The order of a column that holds these ids.
    pub fn of<'a>(mut ids: impl Iterator<Item = &'a [u8]>) -> Self {
        let is_integer = |id| {
            let (_, digits) = split_sign(Self::Integers.spelling(id));
            !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
        };
        if ids.all(is_integer) { Self::Integers } else { Self::Text }
    }

    /// The order of a column whose pieces have these.
    pub(crate) fn of_all(mut pieces: impl Iterator<Item = Self>) -> Self {
        pieces.find(|&order| order == Self::Text).unwrap_or(Self::Integers)
    }

    /// The place of an id in a sorted column.
    pub(crate) fn find(self, ids: &Texts, id: &[u8]) -> Option<usize> {
        // Ids are mostly serial numbers or random, so where one lies between the ends is a good guess.
        let (side, last) = (self.place_of(id), ids.len().checked_sub(1)?);
        let [low, own, high] = [ids.get(0), id, ids.get(last)].map(|id| self.prefix(id));
        let share = own.saturating_sub(low) as f64 / high.saturating_sub(low).max(1) as f64;
        let guess = (share.min(1.0) * last as f64 + 0.5) as usize;
        let place = ids.partition_point_near(guess, |known| side(known).is_lt());
        (place < ids.len() && ids.get(place) == self.spelling(id)).then_some(place)
    }

    /// Compares stored ids with this one. Plain digits, the usual case, go by length and bytes.
    pub(crate) fn place_of(self, id: &[u8]) -> impl Fn(&[u8]) -> Ordering {
        let (id, is_plain) = (self.spelling(id), |id: &[u8]| matches!(id, [b'1'..=b'9', ..]));
        let by_length = self == Self::Integers && is_plain(id);
        move |known| match by_length && is_plain(known) {
            true => known.len().cmp(&id.len()).then_with(|| known.iter().cmp(id)),
            false => self.compare(known, id),
        }
    }

    /// The id as it is stored and written.
    #[inline]
    pub fn spelling(self, id: &[u8]) -> &[u8] {
        match (self, id) {
            (Self::Integers, [whole @ .., b'.', b'0']) => whole,
            _ => id,
        }
    }
}

/// How an order is stored.
impl From<IdOrder> for u8 {
    fn from(order: IdOrder) -> Self {
        (order == IdOrder::Text).into()
    }
}

impl From<u8> for IdOrder {
    fn from(stored: u8) -> Self {
        if stored == 0 { Self::Integers } else { Self::Text }
    }
}

impl KeyOrder for IdOrder {
    #[inline]
    fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let (a, b) = (self.spelling(a), self.spelling(b));
        match (self, a.cmp(b)) {
            (Self::Text, by_bytes) | (_, by_bytes @ Ordering::Equal) => by_bytes,
            (Self::Integers, by_bytes) => compare_values(a, b).then(by_bytes),
        }
    }

    #[inline]
    fn prefix(&self, id: &[u8]) -> u64 {
        if *self == Self::Text {
            return leading_bytes(id);
        }
        let (negative, digits) = split_sign(self.spelling(id));
        let size = digits.iter().fold(0i64, |size, digit| {
            size.saturating_mul(10).saturating_add(i64::from(digit & 0xf))
        });
        (if negative { -size } else { size }).cast_unsigned() ^ (1 << 63)
    }
}

fn split_sign(id: &[u8]) -> (bool, &[u8]) {
    match id {
        [sign @ (b'-' | b'+'), digits @ ..] => (*sign == b'-', digits),
        digits => (false, digits),
    }
}

/// Compares integers of any length.
fn compare_values(a: &[u8], b: &[u8]) -> Ordering {
    fn sign_and_size(id: &[u8]) -> (bool, (usize, &[u8])) {
        let (negative, digits) = split_sign(id);
        let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
        (negative && !digits.is_empty(), (digits.len(), digits))
    }
    match (sign_and_size(a), sign_and_size(b)) {
        ((false, a), (false, b)) => a.cmp(&b),
        ((true, a), (true, b)) => b.cmp(&a),
        ((a_is_negative, _), (b_is_negative, _)) => b_is_negative.cmp(&a_is_negative),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_go_by_value_then_by_bytes_and_prefixes_agree() {
        let ids = [
            "-99999999999999999999",
            "-9223372036854775808",
            "-10",
            "-9",
            "+0",
            "-0",
            "0",
            "2.0",
            "007",
            "07",
            "7",
            "10",
            "9223372036854775807",
            "9223372036854775808",
            "18446744073709551617",
        ]
        .map(str::as_bytes);
        let order = IdOrder::of(ids.into_iter());
        assert_eq!(order, IdOrder::Integers);
        for (i, a) in ids.iter().enumerate() {
            for (j, b) in ids.iter().enumerate() {
                assert_eq!(order.compare(a, b), i.cmp(&j), "ids {i} and {j}");
                assert_eq!(order.place_of(b)(order.spelling(a)), i.cmp(&j), "ids {i} and {j}");
                assert!(i > j || order.prefix(a) <= order.prefix(b), "ids {i} and {j}");
            }
        }
    }

    #[test]
    fn every_id_is_found_however_poor_the_guess() {
        let numbers = (0..300u64).map(|n| if n < 200 { 2 * n } else { 2 * n.pow(5) });
        for order in [IdOrder::Integers, IdOrder::Text] {
            let mut ids: Vec<_> = numbers.clone().map(|number| number.to_string()).collect();
            ids.sort_by(|a, b| order.compare(a.as_bytes(), b.as_bytes()));
            let column = Texts::from_iter(&ids);
            for (place, id) in ids.iter().enumerate() {
                assert_eq!(order.find(&column, id.as_bytes()), Some(place));
                assert_eq!(order.find(&column, format!("{id}1").as_bytes()), None);
            }
        }
    }

    #[test]
    fn one_other_id_makes_the_column_text() {
        for other in ["1.5", "1.00", ".0", "-", "1e3", "x"] {
            let order = IdOrder::of(["1.0", other].map(str::as_bytes).into_iter());
            assert_eq!(order.spelling(b"1.0"), b"1.0", "beside {other}");
        }
    }
}
