//! The list of commands in `--help`, by job. Clap itself can show only one list.

use std::fmt::Write;

use clap::Command;

/// Each heading, and the command with which its part of [`crate::commands::Command`] starts.
const GROUPS: [(&str, &str); 8] = [
    ("run", "Run jobs and queues"),
    ("put", "Store and read values"),
    ("ls", "See what is going on"),
    ("repo", "Share a git repository"),
    ("acquire", "Hold a lease across commands"),
    ("keys", "Administer"),
    ("backup", "Back up and move, with the root key"),
    ("batch", "Other"),
];

pub fn grouped(cli: Command) -> Command {
    let (heading, literal) = (
        cli.get_styles().get_header(),
        cli.get_styles().get_literal(),
    );
    let mut list = String::new();
    for command in cli.get_subcommands().filter(|it| !it.is_hide_set()) {
        let (name, about) = (command.get_name(), command.get_about().cloned());
        if let Some((_, title)) = GROUPS.iter().find(|(first, _)| *first == name) {
            let _ = writeln!(list, "\n{heading}{title}:{heading:#}");
        }
        let _ = writeln!(
            list,
            "  {literal}{name:12}{literal:#} {}",
            about.unwrap_or_default()
        );
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    cli.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{list}\n{options}{{after-help}}"
    ))
}
