//! Notes the commit for the manifest.

#![allow(clippy::print_stdout, reason = "that is how a build script speaks to cargo")]

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // A packaged crate may be unpacked inside somebody else's repository, whose commit is not ours.
    if git(&["ls-files", "--error-unmatch", "build.rs"]).is_some() {
        git(&["rev-parse", "--git-path", "logs/HEAD"])
            .into_iter()
            .for_each(|log| println!("cargo::rerun-if-changed={log}"));
        git(&["rev-parse", "HEAD"])
            .into_iter()
            .for_each(|commit| println!("cargo::rustc-env=AUTOASSOC_COMMIT={commit}"));
    }
}
