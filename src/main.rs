//! buildprobe predicts whether a from-source build will work. docs/architecture.md has the map.

mod catalog;
mod checkout;
mod cli;
mod error;
mod finding;
mod host;
mod inventory;
mod judge;
mod machine;
mod platform;
mod probe;
mod profile;
mod repair;
mod report;
mod request;
mod resolve;
#[cfg(test)]
mod scenarios;
mod survey;
mod text;
mod version;

fn main() -> std::process::ExitCode {
    cli::run()
}
