//! Reading and writing shell commands.

/// `word`, quoted if the shell would otherwise split or expand it.
pub fn quote(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).expect("only NUL is refused").into_owned()
}

/// The words of `command` without their quotes. There are none if a quote is left open.
pub(crate) fn words(command: &str) -> Vec<String> {
    shlex::split(command).unwrap_or_default()
}

/// The lines of a shell script, each split at `&&`, with single spaces between words.
pub(crate) fn simple_commands(script: &str) -> Vec<String> {
    let joined = script.replace("\\\n", " ");
    let commands = joined.lines().flat_map(|line| line.split("&&"));
    // These are to be run, so their words keep their quotes.
    let words = commands.map(|it| it.split_whitespace().take_while(|word| !word.starts_with('#')));
    words.map(|words| words.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty()).collect()
}

/// Whether `command` needs no variable or template, and is not part of a larger one.
pub(crate) fn is_self_contained(command: &str) -> bool {
    !command.contains(['$', '|', ';', '<', '>', '`', '{']) && !words(command).is_empty()
}

pub(crate) fn begins_with(command: &str, words: &str) -> bool {
    command.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

pub(crate) fn has_word(command: &str, word: &str) -> bool {
    words(command).iter().any(|it| it == word)
}

/// The value of the option `name` in `command`, quoted for the shell.
pub(crate) fn option(command: &str, name: &str) -> Option<String> {
    let words = words(command);
    let value =
        words.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        });
    value.map(quote)
}
