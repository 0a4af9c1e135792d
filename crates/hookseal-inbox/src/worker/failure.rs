//! How a handler says that it failed.

use std::fmt;

use hookseal::BoxError;

/// A handler's error. `?` makes one from any error, and the job is then retried.
///
/// ```
/// use hookseal_inbox::{Failure, Job};
///
/// async fn handle(job: Job) -> Result<(), Failure> {
///     let Some(tenant) = job.tenant() else {
///         return Err(Failure::permanent("no tenant, and a retry will not bring one"));
///     };
///     let _settings = std::fs::read("settings.toml")?; // may work next time
/// #   let _ = tenant;
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct Failure {
    error: BoxError,
    permanent: bool,
}

impl Failure {
    /// A failure that no retry can mend. The job becomes a dead letter at once.
    pub fn permanent(error: impl Into<BoxError>) -> Self {
        Self { error: error.into(), permanent: true }
    }

    /// Whether the job will become a dead letter without further attempts.
    pub fn is_permanent(&self) -> bool {
        self.permanent
    }

    /// The error inside, to inspect or downcast.
    pub fn error(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.error
    }
}

impl<E: Into<BoxError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), permanent: false }
    }
}

/// Shows the error with its causes.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::error::chain(&*self.error))
    }
}
