//! The text that a browser shows of the HTML in a Markdown text.

/// Forges drop these elements with all that is in them, or browsers do not show it.
const UNSEEN: &str = "audio frame frameset iframe noembed noframes noscript object rp script style \
    svg template textarea title video";

/// Reads the pieces of HTML in turn. A comment or a tag that one piece leaves open hides what follows.
#[derive(Default)]
pub struct Html {
    place: Place,
    /// The name of the element whose contents are being dropped.
    unseen: Option<String>,
}

#[derive(Default)]
enum Place {
    #[default]
    Text,
    Comment,
    Tag {
        so_far: String,
        quote: Option<char>,
    },
}

impl Html {
    pub fn is_hiding(&self) -> bool {
        self.unseen.is_some() || !matches!(self.place, Place::Text)
    }

    /// The text in `piece` that is shown.
    pub fn read(&mut self, piece: &str) -> String {
        let mut shown = String::new();
        for (at, letter) in piece.char_indices() {
            let (before, rest) = piece.split_at(at);
            match &mut self.place {
                Place::Text if rest.starts_with("<!--") => self.place = Place::Comment,
                Place::Text if opens_a_tag(rest) => {
                    self.place = Place::Tag { so_far: String::new(), quote: None };
                }
                Place::Text => shown.extend(self.unseen.is_none().then_some(letter)),
                Place::Comment if letter == '>' && before.ends_with("--") => {
                    self.place = Place::Text
                }
                Place::Comment => {}
                Place::Tag { quote: quote @ Some(_), .. } => _ = quote.take_if(|it| *it == letter),
                Place::Tag { so_far, .. } if letter == '>' => {
                    let tag = std::mem::take(so_far);
                    self.finish_tag(&tag.to_ascii_lowercase());
                }
                Place::Tag { quote, .. } if matches!(letter, '"' | '\'') => *quote = Some(letter),
                Place::Tag { so_far, .. } => so_far.push(letter),
            }
        }
        shown
    }

    fn finish_tag(&mut self, tag: &str) {
        self.place = Place::Text;
        let mut words = tag.split(|it: char| it.is_whitespace() || "/=".contains(it));
        let name = words.find(|word| !word.is_empty()).unwrap_or_default();
        if tag.starts_with('/') {
            self.unseen.take_if(|unseen| unseen == name);
        } else if UNSEEN.split(' ').any(|it| it == name) || words.any(|word| word == "hidden") {
            self.unseen.get_or_insert_with(|| name.to_owned());
        }
    }
}

fn opens_a_tag(text: &str) -> bool {
    let rest = text.strip_prefix('<');
    rest.is_some_and(|rest| {
        rest.starts_with(|it: char| it.is_ascii_alphabetic() || "/!?".contains(it))
    })
}
