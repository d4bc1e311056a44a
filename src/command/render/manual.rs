//! The man page, made from the definition of the command line.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

/// One page for the command and all its subcommands.
pub(crate) fn manual(mut command: Command, out: &mut dyn Write) -> io::Result<()> {
    command.build();
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help")
    {
        let (page, mut section) = (Man::new(subcommand.clone()), Vec::new());
        page.render_synopsis_section(&mut section)?;
        page.render_description_section(&mut section)?;
        page.render_options_section(&mut section)?;
        page.render_extra_section(&mut section)?;
        writeln!(out, ".SH {}", subcommand.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&section).replace(".SH ", ".SS ").as_bytes())?;
    }
    Ok(())
}
