//! Cargo does not see the files that `include_dir!` embeds.

fn main() {
    println!("cargo::rerun-if-changed=probes");
    println!("cargo::rerun-if-changed=profiles");
    println!("cargo::rerun-if-changed=tests/scenarios");
}
