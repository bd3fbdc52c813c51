//! A piece of a pull request's text that is Whetstone's to write.

pub struct Part {
    pub topic: Topic,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// Which issue it closes, and what a person has to decide.
    Opening,
    Change,
    Evidence,
    Reading,
}

impl Topic {
    /// Its name in the marks around it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Opening => "opening",
            Self::Change => "change",
            Self::Evidence => "evidence",
            Self::Reading => "reading",
        }
    }

    /// Its heading, where a template has none for it.
    pub fn heading(self) -> Option<&'static str> {
        match self {
            Self::Opening => None,
            Self::Change => Some("What changed"),
            Self::Evidence => Some("How it is known to work"),
            Self::Reading => Some("Read first"),
        }
    }

    /// The beginnings of the words by which a template's heading asks for it.
    pub fn cues(self) -> &'static [&'static str] {
        match self {
            Self::Opening => &[],
            Self::Change => &["summary", "description", "describe", "overview", "what", "changes"],
            Self::Evidence => &["test", "verif", "validat"],
            Self::Reading => &["reviewer"],
        }
    }
}
