//! Seeded orders with timestamps, in which there is something to learn.

/// One line of an order.
#[derive(Clone, Copy)]
pub struct Purchase {
    pub user: u32,
    pub item: u32,
    pub rating: u32,
    /// Which of the user's orders it is in, from 0 for the oldest.
    pub order: u32,
    pub time: u32,
}

pub const ORDERS: u32 = 5;

/// Users of four tastes over 60 items, with five orders each of items that are new to them.
pub fn purchases(users: u32) -> Vec<Purchase> {
    let (mut random, mut rows) = (fastrand::Rng::with_seed(2), Vec::<Purchase>::new());
    for user in 0..users {
        let (first, mut time) = (rows.len(), 1_700_000_000);
        for order in 0..ORDERS {
            time += random.u32(1..20 * 86_400);
            let end = rows.len() + random.usize(2..4);
            while rows.len() < end {
                let taste = if random.u8(..5) == 0 { random.u32(..4) } else { user % 4 };
                let item = taste * 15 + (random.f64().powi(2) * 15.0) as u32;
                if rows[first..].iter().all(|row| row.item != item) {
                    rows.push(Purchase { user, item, rating: random.u32(1..=5), order, time });
                }
            }
        }
    }
    rows
}

/// As `user,item,rating,timestamp`, with no header.
pub fn csv_of<'p>(rows: impl IntoIterator<Item = &'p Purchase>) -> String {
    let line = |row: &Purchase| format!("{},{},{},{}\n", row.user, row.item, row.rating, row.time);
    rows.into_iter().map(line).collect()
}
