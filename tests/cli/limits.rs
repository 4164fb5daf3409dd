//! Input past the limits in docs/trust.md exits 2 at once, and names the file.

use std::time::{Duration, Instant};

use crate::Desk;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn profiles() {
    let nested = |open: &str, close: &str| format!("{}true{}", open.repeat(100_000), close.repeat(100_000));
    let chain = |count, table: &str, line: &dyn Fn(usize, usize) -> String| {
        format!("[{table}]\n{}", lines(count, |n| line(n, n + 1)))
    };
    for (text, cause) in [
        (format!("#{}", "x".repeat(3 << 20)), "at most 2 MB"),
        (format!("[facts]\na = '{}'", nested("(", ")")), "more than 64"),
        (format!("[facts]\na = '{}'", nested("not ", "")), "more than 64"),
        (format!("allow = {}", nested("[", "]")), "recurs"),
        (format!("[places]\na = ['{}']", nested("{", "}")), "more than 8"),
        (
            chain(20_000, "facts", &|this, next| format!("f{this} = 'f{next}'")) + "f20000 = 'true'",
            "more than 100 others",
        ),
        (
            chain(60, "facts", &|this, next| format!("f{this} = 'f{next} and f{next}'")) + "f60 = 'true'",
            "steps",
        ),
        (
            chain(20_000, "options", &|this, next| format!("O{this}.requires = 'O{next}'")) + "O20000 = {}",
            "more than 100 others",
        ),
        (
            chain(60, "places", &|this, next| {
                format!("p{this} = ['$PLACE{{p{next}}}', '$PLACE{{p{next}}}']")
            }) + "p60 = ['/']",
            "steps",
        ),
        ("[places]\na = ['$PLACE{b}']\nb = ['$PLACE{a}']".into(), "in terms of itself"),
    ] {
        let desk = Desk::new();
        desk.write("big.toml", text);
        let start = Instant::now();
        let run = desk.run("check --profile big.toml");
        // Each takes under a second, and nearly a minute if the work grows with the square of the size.
        assert!(start.elapsed() < Duration::from_secs(15), "{cause}");
        run.is(2, &["big.toml", cause]);
        assert!(run.err.len() < 2000, "{cause}");
    }
}

#[test]
fn chains_of_files() {
    let desk = Desk::new();
    for number in 0..300 {
        desk.write(&format!("{number}.toml"), format!("extends = '{}.toml'", number + 1));
        desk.write(&format!("wide{number}.toml"), "");
        desk.write(
            &format!("{number}.json"),
            format!(r#"{{"version": 4, "include": ["{}.json"]}}"#, number + 1),
        );
    }
    desk.write("wide.toml", format!("extends = [{}]", lines(300, |number| format!("'wide{number}.toml',"))));
    desk.write("CMakePresets.json", r#"{"version": 4, "include": ["0.json"]}"#);
    desk.run("check --profile 0.toml").is(2, &[".toml:1", "more than 32 deep"]);
    desk.run("check --profile wide.toml").is(2, &["wide.toml", "more than 256 files"]);
    desk.run("check --preset a").is(2, &[".json", "more than 64 deep"]);
}

#[test]
fn presets_and_snapshots() {
    let desk = Desk::new();
    let inheriting = |count, parents: &dyn Fn(usize) -> String| {
        let presets = lines(count, |number| {
            format!(r#"{{"name": "p{number}", "inherits": [{}]}},"#, parents(number + 1))
        });
        format!(r#"{{"version": 4, "configurePresets": [{presets} {{"name": "p{count}"}}]}}"#)
    };
    for (text, cause) in [
        (" ".repeat(17 << 20), "larger than 16 MB"),
        (format!(r#"{{"schema": 1, "kind": "scan", "answers": [{{"answer": {}"#, "[".repeat(100_000)), ""),
    ] {
        desk.write("CMakePresets.json", &text);
        desk.run("check --preset p0").is(2, &["CMakePresets.json", cause]);
        desk.run("check --machine CMakePresets.json").is(2, &["CMakePresets.json", cause]);
    }
    desk.write("CMakePresets.json", inheriting(10_000, &|next| format!(r#""p{next}""#)));
    desk.run("check --preset p0").is(2, &["CMakePresets.json", "more than 64"]);
    // Within the limits, and quick only if each parent is taken once.
    desk.write("CMakePresets.json", inheriting(60, &|next| format!(r#""p{next}", "p{next}""#)));
    desk.run("check --preset p0").is(0, &[]);
}
