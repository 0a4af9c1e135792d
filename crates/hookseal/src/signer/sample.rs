//! A minimal body for any scheme.

use serde_json::{Map, Value};

use super::Signer;
use crate::scheme::{Field, TimePlace};

impl Signer {
    /// A JSON object that holds just the [id](Self::id), the [type](Self::event_type) and the
    /// [signing time](Self::at), so far as the provider keeps them in the body. It is not a real
    /// event of the provider's.
    pub fn sample(&self) -> String {
        let mut body = Map::new();
        let fields = [
            (self.scheme.id, Some(self.id_or_new())),
            (self.scheme.event_type, self.event_type.clone()),
        ];
        for (field, value) in fields {
            let place = field.and_then(|it| it.places().first().copied());
            if let (Some(Field::Body(path)), Some(value)) = (place, value) {
                insert(&mut body, path, value.into());
            }
        }
        if let Some(time) = self.scheme.time
            && let TimePlace::Body(path) = time.place
        {
            let text = time.write(self.now());
            insert(&mut body, path, text.parse().map_or(Value::String(text), Value::Number));
        }
        Value::Object(body).to_string()
    }
}

fn insert(object: &mut Map<String, Value>, path: &str, value: Value) {
    let Some((key, rest)) = path.split_once('.') else {
        object.insert(path.to_owned(), value);
        return;
    };
    if let Value::Object(inner) = object.entry(key).or_insert(Map::new().into()) {
        insert(inner, rest, value);
    }
}
