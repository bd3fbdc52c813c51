//! Bundles the Cordis host for Cargo. Bazel runs the same script from a repository rule.

use std::process::Command;

const INPUTS: [&str; 4] =
    ["host/bundle.mjs", "host/package-lock.json", "host/src", "../../third_party/cordis"];

fn main() {
    for input in INPUTS {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = std::env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    match Command::new("node").args([INPUTS[0], &out]).status() {
        Ok(status) if status.success() => {}
        Ok(status) => panic!("bundling the Cordis host failed: {status}"),
        Err(cause) => panic!("building Whetstone needs Node 20 or later, with npm: {cause}"),
    }
    println!("cargo::rustc-env=WHETSTONE_HOST_BUNDLE={out}/host.cjs");
}
