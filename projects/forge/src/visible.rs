//! What a person sees of a text on a forge.
//!
//! Markdown has many places to hide words: HTML comments and attributes, an image's description, a
//! link's title, an unused definition, a table's surplus cells. So the text is parsed, and written
//! again from only the parts that a page shows.

mod html;

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use whetstone_core::text;
use whetstone_tasks::markdown::fenced;

use html::Html;

/// `markdown` without all that its page does not show.
pub fn markdown(markdown: &str) -> String {
    let source = characters(&text::plain(markdown));
    let mut page = Page::default();
    for event in Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS) {
        page.add(event);
    }
    // An entity may have stood for an invisible character.
    characters(page.text.trim())
}

/// `text` without the characters that nothing is drawn for.
pub fn characters(text: &str) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        let all = r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Co}--\n\t]";
        Regex::new(all).expect("it is valid")
    });
    INVISIBLE.replace_all(text, "").into_owned()
}

#[derive(Default)]
struct Page {
    text: String,
    html: Html,
    /// For each list that is open, the number of its next item if it has numbers.
    lists: Vec<Option<u64>>,
    /// The block of code that is open, and its language.
    code: Option<(String, String)>,
    /// Where the open link leads, and where in `text` it begins.
    link: Option<(String, usize)>,
    images: usize,
    quotes: usize,
}

impl Page {
    fn add(&mut self, event: Event<'_>) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) if self.images == 0 => {
                let shown = self.html.read(&html);
                self.text += &shown;
            }
            Event::Start(Tag::Image { .. }) => {
                self.write("(an image)");
                self.images += 1;
            }
            Event::End(TagEnd::Image) => self.images -= 1,
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(words) => match &mut self.code {
                Some((code, _)) => *code += &words,
                None => self.write(&words),
            },
            Event::Code(code) => self.write(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => self.new_line(),
            Event::TaskListMarker(is_ticked) => self.write(if is_ticked { "[x] " } else { "[ ] " }),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Paragraph | Tag::HtmlBlock | Tag::Table(_) => self.new_block(),
            Tag::Heading { level, .. } => {
                self.new_block();
                self.write(&format!("{} ", "#".repeat(level as usize)));
            }
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { info } else { "" };
                let is_name = info.len() <= 12 && info.chars().all(|it| it.is_ascii_alphanumeric());
                self.code = Some((String::new(), if is_name { info } else { "" }.to_owned()));
            }
            Tag::List(first) => {
                if self.lists.is_empty() {
                    self.text += "\n";
                }
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.pop().flatten();
                self.new_line();
                self.write(&number.map_or("- ".to_owned(), |number| format!("{number}. ")));
                self.lists.push(number.map(|number| number + 1));
            }
            Tag::TableRow => self.new_line(),
            Tag::TableCell => self.write("| "),
            Tag::Link { dest_url, .. } => self.link = Some((dest_url.to_string(), self.text.len())),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            TagEnd::CodeBlock => {
                let (code, language) = self.code.take().unwrap_or_default();
                self.text += "\n";
                for line in fenced(&language, &code).lines() {
                    self.new_line();
                    self.write(line);
                }
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => self.write(" "),
            TagEnd::Link => {
                // A reader sees where a link leads, but only if there is something to point at.
                let Some((url, start)) = self.link.take() else { return };
                let words = self.text[start..].trim();
                let is_plain = url.starts_with("http") && url.len() <= 200 && !url.contains(' ');
                if is_plain && !words.is_empty() && words != url {
                    self.write(&format!(" ({url})"));
                }
            }
            _ => {}
        }
    }

    fn write(&mut self, words: &str) {
        if self.images == 0 && !self.html.is_hiding() {
            self.text += words;
        }
    }

    fn new_line(&mut self) {
        self.write(&format!("\n{}{}", "> ".repeat(self.quotes), "  ".repeat(self.lists.len())));
    }

    fn new_block(&mut self) {
        let begins_an_item = !self.lists.is_empty() && self.text.ends_with(' ');
        if !begins_an_item {
            self.write("\n");
            self.new_line();
        }
    }
}

#[cfg(test)]
mod tests;
