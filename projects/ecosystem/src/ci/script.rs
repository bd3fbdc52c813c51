//! Taking a job's scripts apart into commands, and following those into Makefiles and other scripts.

use whetstone_core::Result;

use super::workflows::Step;
use crate::files::Files;
use crate::paths::join;
use crate::shell::{simple_commands, words};

/// How far one script is followed into others, and how many commands a job may come to.
const MAX_DEPTH: usize = 3;
const MAX_COMMANDS: usize = 1_000;

/// One step for each command of `scripts`, each with its own folder and variables.
pub fn commands_of(scripts: &[Step], files: &Files) -> Result<Vec<Step>> {
    let mut commands = Vec::new();
    for script in scripts {
        add_commands(script.clone(), files, 0, &mut commands)?;
    }
    Ok(commands)
}

fn add_commands(
    mut shell: Step,
    files: &Files,
    depth: usize,
    commands: &mut Vec<Step>,
) -> Result<()> {
    for command in simple_commands(&std::mem::take(&mut shell.run)) {
        let words = words(&command);
        match words.split_first() {
            _ if commands.len() == MAX_COMMANDS => break,
            Some((first, [dir])) if first == "cd" && !dir.contains('$') => {
                shell.dir = join(&shell.dir, dir)
            }
            Some((first, rest)) if first == "export" => {
                shell.env.extend(rest.iter().filter_map(|it| assignment(it)))
            }
            _ => {
                let step = with_variables(&shell, &command, &words);
                let inner =
                    if depth < MAX_DEPTH { scripts_run_by(&step, files)? } else { Vec::new() };
                commands.push(step.clone());
                for run in inner {
                    add_commands(
                        Step { run, is_nested: true, ..step.clone() },
                        files,
                        depth + 1,
                        commands,
                    )?;
                }
            }
        }
    }
    Ok(())
}

/// `command`, with the assignments before it moved among its variables.
fn with_variables(shell: &Step, command: &str, words: &[String]) -> Step {
    let leading: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
    let spaces: usize = leading.iter().map(|(_, value)| 1 + value.matches(' ').count()).sum();
    let mut step = Step {
        run: command.splitn(spaces + 1, ' ').last().unwrap_or_default().to_owned(),
        ..shell.clone()
    };
    step.env.extend(leading);
    step
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}

fn scripts_run_by(step: &Step, files: &Files) -> Result<Vec<String>> {
    if let Some(targets) = step.run.strip_prefix("make ").or(step.run.strip_prefix("$(MAKE) ")) {
        let makefile = files.read(&join(&step.dir, "Makefile"))?;
        return Ok(targets
            .split_whitespace()
            .flat_map(|target| recipe(&makefile, target))
            .collect());
    }
    let script = step.run.split(' ').take(4).find(|word| word.ends_with(".sh"));
    script.map(|script| files.read(&join(&step.dir, script))).into_iter().collect()
}

/// The lines that a Makefile runs for `target`, after one for the targets that it depends on.
fn recipe(makefile: &str, target: &str) -> Vec<String> {
    let mut lines = makefile.lines().skip_while(|line| !is_rule_for(line, target));
    let needed = lines.next().and_then(|rule| rule.split(['#', ':']).nth(1)).unwrap_or_default();
    let first = (!needed.trim().is_empty()).then(|| format!("make {needed}"));
    let own =
        lines.map_while(|line| line.strip_prefix('\t')).map(|line| line.trim_start_matches('@'));
    // Each has a shell of its own.
    let joined = own.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    first.into_iter().chain(joined.lines().map(str::to_owned)).collect()
}

pub fn is_rule_for(line: &str, target: &str) -> bool {
    line.split_once(':').is_some_and(|(name, _)| name.trim_end() == target)
}
