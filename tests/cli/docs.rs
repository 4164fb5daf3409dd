//! The examples in the README and the docs work as written.

use crate::Desk;

fn block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn the_readmes_report_is_what_its_command_prints() {
    let (command, report) = block(include_str!("../../README.md"), "console").split_once('\n').unwrap();
    let desk = Desk::new();
    desk.write("machine.json", include_str!("../formats/snapshot-1.json"));
    let arguments = command.strip_prefix("$ buildprobe ").unwrap();
    assert_eq!(desk.run(&format!("{arguments} --machine machine.json")).out, report);
}

#[test]
fn the_example_profiles_are_valid() {
    for page in [include_str!("../../docs/commands.md"), include_str!("../../docs/profiles.md")] {
        let desk = Desk::new();
        desk.write("example.toml", block(page, "toml"));
        desk.run("profile validate example.toml").is(0, &["is valid"]);
    }
}
