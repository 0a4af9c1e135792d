//! The application's own tables: each document's status, and a log of the events behind it.

use hookseal_actix::Timestamp;
use sqlx::{PgConnection, PgPool};

/// The one status that nothing comes after.
pub const COMPLETED: &str = "completed";

pub struct Change<'a> {
    pub provider: &'static str,
    pub document: Option<&'a str>,
    pub status: &'a str,
    /// When it happened, if the event says.
    pub at: Option<Timestamp>,
}

pub async fn create_tables(pool: &PgPool) -> sqlx::Result<()> {
    // The lock lets several replicas start at once.
    let tables = "
        SELECT pg_advisory_xact_lock(hashtext('documents'));
        CREATE TABLE IF NOT EXISTS documents (
            provider TEXT, id TEXT, status TEXT NOT NULL, changed_at BIGINT,
            PRIMARY KEY (provider, id)
        );
        CREATE TABLE IF NOT EXISTS document_log (
            event_id TEXT NOT NULL, provider TEXT NOT NULL, document_id TEXT, status TEXT NOT NULL
        )";
    sqlx::raw_sql(tables).execute(pool).await.map(drop)
}

pub async fn apply(tx: &mut PgConnection, event_id: &str, change: &Change<'_>) -> sqlx::Result<()> {
    sqlx::query("INSERT INTO document_log VALUES ($1, $2, $3, $4)")
        .bind(text(event_id))
        .bind(change.provider)
        .bind(change.document.map(text))
        .bind(text(change.status))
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
    .bind(text(document))
    .bind(text(change.status))
    .bind(change.at.map(Timestamp::as_microsecond))
    .bind(COMPLETED)
    .execute(tx)
    .await
    .map(drop)
}

/// JSON can hold NUL, which Postgres refuses in text.
fn text(from_sender: &str) -> String {
    from_sender.replace('\0', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[actix_web::test]
    #[ignore = "needs Postgres: set DATABASE_URL"]
    async fn a_late_event_leaves_newer_state_alone() {
        // The tables are temporary ones of the pool's only connection.
        let url = std::env::var("DATABASE_URL").unwrap();
        let pool = sqlx::postgres::PgPoolOptions::new().max_connections(1);
        let pool = pool.connect(url.trim()).await.unwrap();
        sqlx::raw_sql("SET search_path = pg_temp").execute(&pool).await.unwrap();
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
