//! Shell completions and the manual page, which are generated from clap's definitions.

use clap::Command;
use clap_mangen::Man;

use super::output;
use crate::base::{Error, Result};

pub fn script(shell: clap_complete::Shell, mut command: Command) -> Result<()> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_BIN_NAME"), &mut text);
    output::deliver(text, None)
}

/// One page, with a section for each command.
pub fn manual(command: Command) -> Result<()> {
    let page = render(command).map_err(|error| Error::new(format!("cannot write the manual: {error}")))?;
    output::deliver(page, None)
}

fn render(command: Command) -> std::io::Result<String> {
    let (mut page, top) = (Vec::new(), Man::new(command.clone()));
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned();
    let mut commands =
        Vec::from_iter(command.get_subcommands().map(|child| (command.get_name().to_owned(), child)));
    while !commands.is_empty() {
        let (parent, child) = commands.remove(0);
        let name = format!("{parent} {}", child.get_name());
        commands.splice(..0, child.get_subcommands().map(|grandchild| (name.clone(), grandchild)));
        let (mut section, man) =
            (Vec::new(), Man::new(child.clone().bin_name(&name).disable_help_flag(true)));
        man.render_description_section(&mut section)?;
        man.render_synopsis_section(&mut section)?;
        if child.get_arguments().next().is_some() {
            man.render_options_section(&mut section)?;
        }
        let section =
            String::from_utf8_lossy(&section).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
        page += &format!(".SH \"{}\"\n{section}", name.to_uppercase());
    }
    Ok(page + &format!(".SH \"EXIT STATUS\"\n{}\n", command.get_after_help().cloned().unwrap_or_default()))
}
