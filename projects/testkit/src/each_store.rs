//! Running one test on SQLite and on PostgreSQL.

/// What a test of [`on_each_store!`](crate::on_each_store) takes as its argument.
pub trait WithStore {
    /// Sets up a test on the empty PostgreSQL database at this URL, or with `None`, on SQLite.
    fn with_store(database: Option<String>) -> Self;
}

/// Makes the tests `sqlite::NAME` and `postgres::NAME` of each function, whose one argument
/// implements [`WithStore`].
#[macro_export]
macro_rules! on_each_store {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test($crate::WithStore::with_store(None)) })+
        }
        mod postgres {
            $(#[test] fn $test() {
                let database = $crate::postgres::SHARED.database();
                super::$test($crate::WithStore::with_store(Some(database)))
            })+
        }
    };
}
