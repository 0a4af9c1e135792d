//! `hookseal secret`, the one command that prints a secret.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hookseal::{Scheme, Signer};

use crate::{Outcome, output, providers};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write it in this provider's format, which for a public-key provider is a private key
    #[arg(long, value_name = "NAME", value_parser = providers::parser())]
    #[arg(default_value = "standard-webhooks", ignore_case = true, hide_possible_values = true)]
    provider: Scheme,
    /// Save the matching public key here, for `listen` and `verify`
    #[arg(long, value_name = "FILE")]
    public_key_file: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome> {
    let secret = Signer::secret_from(&args.provider, &random()?);
    match (Signer::new(args.provider, &secret)?.public_key(), &args.public_key_file) {
        (Some(key), Some(path)) => std::fs::write(path, key + "\n")
            .with_context(|| format!("cannot write the public key to {path:?}"))?,
        (Some(key), None) => {
            output::note(&format!("this is a private key; the receiver's public key is {key}"));
        }
        (None, Some(_)) => {
            bail!("{} has a shared secret; leave out --public-key-file", args.provider.name())
        }
        (None, None) => {}
    }
    output::line(secret);
    Ok(Outcome::Yes)
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).context("the system gave no random bytes")?;
    Ok(bytes)
}
