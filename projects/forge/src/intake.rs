//! Reading what people have written on the forge. An issue is a stranger's text, so only what a
//! writer saw counts.

use whetstone_core::Result;

use crate::api::model::{Comment, Issue, Labelling};
use crate::assignment::{Assignment, Remark};
use crate::connection::Connection;
use crate::visible;

/// Whetstone ends each of its comments with this, and a key that names the occasion.
const SIGNATURE: &str = "<!-- whetstone:";

/// What a labelled issue comes to.
pub enum Reading {
    Assignment(Assignment),
    /// The label is not a writer's, as when a template or a bot has added it.
    LabelledByStranger,
    /// A stranger wrote it, and may have changed it since a writer labelled it.
    Edited,
}

/// `issue` must have been read before `labelling`, so that no edit can fall between the two unseen.
pub fn read(connection: &Connection, issue: &Issue, labelling: &Labelling) -> Result<Reading> {
    if !connection.is_writer(&labelling.by)? {
        return Ok(Reading::LabelledByStranger);
    }
    // Only its author and the writers can edit an issue.
    if !connection.is_writer(&issue.user)?
        && (labelling.is_renamed_since
            || connection.forge.may_be_edited_since(issue, labelling.at)?)
    {
        return Ok(Reading::Edited);
    }
    let remarks = remarks(connection, &connection.forge.comments(issue.number)?)?;
    Ok(Reading::Assignment(Assignment::read(issue.number, &issue.title, &issue.body, &remarks)))
}

/// What writers say in `comments`.
pub fn remarks(connection: &Connection, comments: &[Comment]) -> Result<Vec<Remark>> {
    let mut remarks = Vec::new();
    for comment in comments.iter().filter(|it| it.minimized.is_none() && key_of(it).is_none()) {
        let text = visible::markdown(&comment.body);
        if !text.is_empty() && connection.is_writer(&comment.user)? {
            remarks.push(Remark { login: comment.user.login.clone(), text });
        }
    }
    Ok(remarks)
}

/// `body` as one of Whetstone's comments. Its token may be a person's own, so the author cannot show that.
pub fn signed(body: &str, key: &str) -> String {
    format!("{body}\n\n{SIGNATURE}{key} -->")
}

/// The place in `comments` of the one that Whetstone signed with `key`.
pub fn find_own(connection: &Connection, comments: &[Comment], key: &str) -> Result<Option<usize>> {
    for (place, comment) in comments.iter().enumerate().filter(|(_, it)| key_of(it) == Some(key)) {
        // A stranger could copy the signature, to keep a question from being asked.
        if comment.user.is_app() || connection.is_writer(&comment.user)? {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

fn key_of(comment: &Comment) -> Option<&str> {
    comment.body.trim_end().lines().last()?.strip_prefix(SIGNATURE)?.strip_suffix(" -->")
}
