//! Reads a row from either database.

use sqlx::{ColumnIndex, Decode, Type};

pub(crate) type Rows = Vec<Box<dyn Row>>;

pub(crate) trait Row: Send + Sync {
    fn optional_number(&self, column: usize) -> sqlx::Result<Option<i64>>;
    fn text(&self, column: usize) -> sqlx::Result<Option<String>>;
    fn bytes(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>>;

    fn number(&self, column: usize) -> sqlx::Result<i64> {
        let number = self.optional_number(column)?;
        number.ok_or_else(|| sqlx::Error::decode(sqlx::error::UnexpectedNullError))
    }
}

impl<R: sqlx::Row> Row for R
where
    usize: ColumnIndex<R>,
    i64: for<'r> Decode<'r, R::Database> + Type<R::Database>,
    String: for<'r> Decode<'r, R::Database> + Type<R::Database>,
    Vec<u8>: for<'r> Decode<'r, R::Database> + Type<R::Database>,
{
    fn optional_number(&self, column: usize) -> sqlx::Result<Option<i64>> {
        self.try_get(column)
    }

    fn text(&self, column: usize) -> sqlx::Result<Option<String>> {
        self.try_get(column)
    }

    fn bytes(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>> {
        self.try_get(column)
    }
}

pub(super) fn boxed(rows: Vec<impl Row + 'static>) -> Rows {
    rows.into_iter().map(|row| Box::new(row) as Box<dyn Row>).collect()
}
