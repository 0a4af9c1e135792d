//! The application's own tables: each document's status, and a log of the events behind it.

use hookseal_axum::Timestamp;
use sqlx::{SqliteConnection, SqlitePool};

/// The one status that nothing comes after.
pub const COMPLETED: &str = "completed";

pub struct Change<'a> {
    pub provider: &'static str,
    pub document: Option<&'a str>,
    pub status: &'a str,
    /// When it happened, if the event says.
    pub at: Option<Timestamp>,
}

pub async fn create_tables(pool: &SqlitePool) -> sqlx::Result<()> {
    let tables = "
        CREATE TABLE IF NOT EXISTS documents (
            provider TEXT, id TEXT, status TEXT NOT NULL, changed_at BIGINT,
            PRIMARY KEY (provider, id)
        );
        CREATE TABLE IF NOT EXISTS document_log (
            event_id TEXT NOT NULL, provider TEXT NOT NULL, document_id TEXT, status TEXT NOT NULL
        )";
    sqlx::raw_sql(tables).execute(pool).await.map(drop)
}

pub async fn apply(
    tx: &mut SqliteConnection,
    event_id: &str,
    change: &Change<'_>,
) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO document_log VALUES ($1, $2, $3, $4)")
        .bind(event_id)
        .bind(change.provider)
        .bind(change.document)
        .bind(change.status)
        .execute(&mut *tx)
        .await?;
    let Some(document) = change.document else { return Ok(()) };

    // Events arrive in any order, so the update is guarded. A completed document stays so. Short of
    // that, an event with a time wins over older ones, and one without can only start a document.
    sqlx::query(
        "INSERT INTO documents VALUES ($1, $2, $3, $4)
         ON CONFLICT (provider, id)
         DO UPDATE SET status = excluded.status, changed_at = excluded.changed_at
         WHERE documents.status <> $5
             AND (excluded.status = $5 OR excluded.changed_at > coalesce(documents.changed_at, 0))",
    )
    .bind(change.provider)
    .bind(document)
    .bind(change.status)
    .bind(change.at.map(Timestamp::as_microsecond))
    .bind(COMPLETED)
    .execute(tx)
    .await
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_late_event_leaves_newer_state_alone() {
        let pool = SqlitePool::connect("sqlite::memory:").await.unwrap();
        create_tables(&pool).await.unwrap();
        let mut tx = pool.begin().await.unwrap();
        for (document, status, second, want) in [
            ("a", "signing", None, "signing"),
            ("a", "cancelled", Some(20), "cancelled"),
            ("a", "signing", None, "cancelled"),
            ("a", "signing", Some(10), "cancelled"),
            ("a", "signing", Some(30), "signing"),
            ("a", COMPLETED, None, COMPLETED),
            ("a", "cancelled", Some(40), COMPLETED),
            ("b", COMPLETED, None, COMPLETED),
            ("b", "signing", None, COMPLETED),
        ] {
            let at = second.map(|second| Timestamp::from_second(second).unwrap());
            let change = Change { provider: "test", document: Some(document), status, at };
            apply(&mut tx, "event", &change).await.unwrap();
            let query = sqlx::query_scalar("SELECT status FROM documents WHERE id = $1");
            let got: String = query.bind(document).fetch_one(&mut *tx).await.unwrap();
            assert_eq!(got, want, "after {status} at {second:?}");
        }
    }
}
