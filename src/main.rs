//! buildprobe predicts whether a from-source build will work. docs/architecture.md has the map.

mod base;
mod check;
mod cli;
mod deep;
mod facts;
mod host;
mod knowledge;
mod live;
mod machine;
mod model;
mod report;
mod syntax;
#[cfg(test)]
mod tests;

fn main() {
    host::exit(cli::run())
}
