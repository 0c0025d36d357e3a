//! The built-in measures by name, for settings that arrive as text.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::similarity::{self, Similarity};

/// A built-in measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Measure {
    Balanced,
    Rp3beta,
    Bm25,
    #[cfg(feature = "ease")]
    Ease,
    Cooccurrence,
    Loglikelihood,
    #[cfg_attr(feature = "cli", value(alias = "jaccard"))]
    Tanimoto,
    Cityblock,
    Cosine,
    Pearson,
    Euclidean,
}

impl Measure {
    /// The names of its own options.
    pub fn options(self) -> &'static [&'static str] {
        match self {
            Self::Balanced => &["shrink", "user-exponent"],
            Self::Rp3beta => &["alpha", "beta"],
            Self::Bm25 => &["k1", "b"],
            #[cfg(feature = "ease")]
            Self::Ease => &["l2"],
            _ => &[],
        }
    }

    /// The measure, with those of `settings` that are its own options.
    pub fn with(self, settings: &[(&str, f64)]) -> Arc<dyn Similarity> {
        match self {
            Self::Balanced => self.set(
                settings,
                &[similarity::Balanced::shrink, similarity::Balanced::user_exponent],
            ),
            Self::Rp3beta => {
                self.set(settings, &[similarity::Rp3Beta::alpha, similarity::Rp3Beta::beta])
            }
            Self::Bm25 => self.set(settings, &[similarity::Bm25::k1, similarity::Bm25::b]),
            #[cfg(feature = "ease")]
            Self::Ease => self.set(settings, &[similarity::Ease::l2]),
            Self::Cooccurrence => Arc::new(similarity::Cooccurrence),
            Self::Loglikelihood => Arc::new(similarity::LogLikelihood::default()),
            Self::Tanimoto => Arc::new(similarity::Tanimoto),
            Self::Cityblock => Arc::new(similarity::CityBlock),
            Self::Cosine => Arc::new(similarity::Cosine),
            Self::Pearson => Arc::new(similarity::Pearson),
            Self::Euclidean => Arc::new(similarity::Euclidean),
        }
    }

    /// `setters` are in the order of the options.
    fn set<M: Similarity + Default + 'static>(
        self,
        settings: &[(&str, f64)],
        setters: &[fn(M, f64) -> M],
    ) -> Arc<dyn Similarity> {
        let apply = |measure, &(name, value): &(&str, f64)| match self
            .options()
            .iter()
            .position(|&own| own == name)
        {
            Some(place) => setters[place](measure, value),
            None => measure,
        };
        Arc::new(settings.iter().fold(M::default(), apply))
    }
}

impl Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.with(&[]).name())
    }
}
