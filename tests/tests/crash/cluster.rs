//! A Postgres server that this test may crash.

use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Cluster {
    pub url: String,
    folder: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        let mut cluster = Self { url: String::new(), folder: tempfile::tempdir().unwrap() };
        cluster.url = cluster.expect("start");
        cluster
    }

    /// Stops the server without a checkpoint, and starts it again.
    pub fn crash(&self) {
        assert_eq!(self.expect("restart"), self.url);
    }

    fn expect(&self, action: &str) -> String {
        let output = self.script(action).unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn script(&self, action: &str) -> std::io::Result<Output> {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/postgres");
        Command::new(script).arg(action).arg(self.folder.path()).output()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.script("stop");
    }
}
