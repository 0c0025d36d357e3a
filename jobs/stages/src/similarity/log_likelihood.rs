use std::sync::Arc;

use super::{DataStats, Similarity};

/// How surely two items meet more often than chance, by Dunning's G² test. Ignores rating values.
#[derive(Clone, Debug, Default)]
pub struct LogLikelihood {
    is_unsigned: bool,
    users: usize,
    /// `x ln x` from 0 up, as far as an item's users go.
    from_zero: Vec<f64>,
    /// `x ln x` from the number of users down, as far as two items' users go.
    from_users: Vec<f64>,
}

impl LogLikelihood {
    /// As in Mahout, where items that avoid each other score as high as those that go together.
    #[doc(hidden)]
    pub fn unsigned() -> Self {
        Self { is_unsigned: true, ..Self::default() }
    }
}

impl Similarity for LogLikelihood {
    fn name(&self) -> &str {
        "loglikelihood"
    }

    fn settings(&self) -> String {
        if self.is_unsigned { "unsigned".into() } else { String::new() }
    }

    fn prepare(&self, data: &DataStats) -> Option<Arc<dyn Similarity>> {
        let x_ln_x = |x: usize| if x == 0 { 0.0 } else { x as f64 * libm::log(x as f64) };
        let (users, most) = (data.users as usize, data.most_item_users as usize);
        let from_zero = (0..=most).map(x_ln_x).collect();
        let from_users = (0..=users).rev().take(2 * most + 1).map(x_ln_x).collect();
        Some(Arc::new(Self { users, from_zero, from_users, ..*self }))
    }

    #[inline]
    fn score(&self, both: f64, a: f64, b: f64) -> f64 {
        // 0 for independent items too, whose G² would otherwise be rounding noise.
        let (met, by_chance) = (both * self.users as f64, a * b);
        if met == by_chance || (met < by_chance && !self.is_unsigned) {
            return 0.0;
        }
        let (both, a, b) = (both as u32 as usize, a as u32 as usize, b as u32 as usize);
        let (of, of_all_but) = (&self.from_zero, &self.from_users);
        let cells = of[both] + of[a - both] + of[b - both] + of_all_but[a + b - both];
        let margins = of[a] + of_all_but[a] + of[b] + of_all_but[b];
        let g_squared = 2.0 * (cells - margins + of_all_but[0]).max(0.0);
        g_squared / (1.0 + g_squared)
    }
}
