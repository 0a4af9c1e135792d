//! When a failed job is tried again.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub(super) struct Retry {
    pub(super) max_attempts: u32,
    pub(super) first: Duration,
    pub(super) longest: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: 27,
            first: Duration::from_secs(2),
            longest: Duration::from_secs(6 * 3600),
        }
    }
}

impl Retry {
    /// The wait after the failure of `attempt`, or `None` if that was the last one.
    ///
    /// It is cut by up to a quarter at random, so that jobs that failed together drift apart.
    pub(super) fn after(self, attempt: u32) -> Option<Duration> {
        let doubled = self.first.saturating_mul(2u32.saturating_pow(attempt.saturating_sub(1)));
        let wait = doubled.min(self.longest).mul_f64(rand::random_range(0.75..=1.0));
        (attempt < self.max_attempts).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_schedule_lasts_about_three_days() {
        let waits = Vec::from_iter((1..).map_while(|attempt| Retry::default().after(attempt)));
        assert_eq!(waits.len(), 26);
        assert!((1.5..=2.0).contains(&waits[0].as_secs_f64()));
        assert!((3.0..=4.0).contains(&waits[1].as_secs_f64()));
        assert_ne!(waits[24], waits[25], "no jitter");
        let hours = waits.iter().sum::<Duration>().as_secs() / 3600;
        assert!((60..=81).contains(&hours), "{hours}");
    }

    #[test]
    fn a_late_attempt_does_not_overflow() {
        let retry = Retry { max_attempts: u32::MAX, ..Retry::default() };
        assert!(retry.after(u32::MAX - 1).is_some_and(|wait| wait <= retry.longest));
    }
}
