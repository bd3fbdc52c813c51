//! What was released keeps working. `fixtures/release/README.md` says what the fixtures hold.

mod digests;
mod fixtures;
mod installation;
mod interface;
mod replies;
mod shifts;
mod stores;
