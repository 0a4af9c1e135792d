//! Decodes Autosignly's envelope in one pass when the type comes before the payload, as it does in
//! the provider's documentation. Otherwise the payload is set aside until the type is known.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Error, IgnoredAny, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::autosignly::{Event, Payload};
use super::{Held, RawJson};

pub(super) struct Wire<H> {
    pub(super) event: Event,
    held: PhantomData<H>,
}

impl<'de, H: Held<'de>> Deserialize<'de> for Wire<H> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let event = deserializer.deserialize_map(Envelope::<H>(PhantomData))?;
        Ok(Self { event, held: PhantomData })
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    EventId,
    CompanyId,
    CompanyApiId,
    EventType,
    Payload,
    #[serde(other)]
    Other,
}

struct Envelope<H>(PhantomData<H>);

impl<'de, H: Held<'de>> Visitor<'de> for Envelope<H> {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an Autosignly event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Event, A::Error> {
        let (mut id, mut company_id, mut environment) = (None, None, None);
        let (mut name, mut payload, mut held) = (None::<String>, None, None::<H>);
        while let Some(key) = map.next_key()? {
            match (key, &name) {
                (Key::EventId, _) => set(&mut id, map.next_value()?, "eventId")?,
                (Key::CompanyId, _) => set(&mut company_id, map.next_value()?, "companyId")?,
                (Key::CompanyApiId, _) => set(&mut environment, map.next_value()?, "companyApiId")?,
                (Key::EventType, _) => set(&mut name, map.next_value()?, "eventType")?,
                (Key::Payload, Some(name)) if held.is_none() => {
                    let typed = map.next_value_seed(PayloadOf::<H>(name, PhantomData))?;
                    set(&mut payload, typed, "payload")?;
                }
                (Key::Payload, _) => set(&mut held, map.next_value()?, "payload")?,
                (Key::Other, _) => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        let missing = A::Error::missing_field;
        let name = name.filter(|name| !name.is_empty()).ok_or_else(|| missing("eventType"))?;
        let seed = PayloadOf::<H>(&name, PhantomData);
        let payload = match (payload, held) {
            (Some(payload), _) => payload,
            (None, Some(held)) => seed
                .deserialize(held)
                .map_err(|error| A::Error::custom(format_args!("payload: {error}")))?,
            // Only an unknown type can do without one.
            (None, None) => seed
                .deserialize(IntoDeserializer::<A::Error>::into_deserializer(()))
                .map_err(|_| missing("payload"))?,
        };
        Ok(Event {
            id: id.ok_or_else(|| missing("eventId"))?,
            company_id: company_id.ok_or_else(|| missing("companyId"))?,
            environment: environment.ok_or_else(|| missing("companyApiId"))?,
            payload,
        })
    }
}

/// Refuses a repeated key, so that the event cannot disagree with the id or type that was looked up.
fn set<T, E: Error>(slot: &mut Option<T>, value: T, key: &'static str) -> Result<(), E> {
    slot.replace(value).map_or(Ok(()), |_| Err(E::duplicate_field(key)))
}

/// The payload for the event type with this name.
struct PayloadOf<'n, H>(&'n str, PhantomData<H>);

impl<'de, H: Held<'de>> DeserializeSeed<'de> for PayloadOf<'_, H> {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, payload: D) -> Result<Payload, D::Error> {
        Ok(match self.0 {
            "DOCUMENT_SIGNED" => Payload::DocumentSigned(Deserialize::deserialize(payload)?),
            "DOCUMENT_ALL_SIGNATURES_DONE" => {
                Payload::AllSignaturesDone(Deserialize::deserialize(payload)?)
            }
            "DOCUMENT_CANCELLED" => Payload::DocumentCancelled(Deserialize::deserialize(payload)?),
            "DOCUMENT_RESTORED" => Payload::DocumentRestored(Deserialize::deserialize(payload)?),
            name => Payload::Unknown {
                name: name.to_owned(),
                payload: RawJson::of(Option::<H>::deserialize(payload)?),
            },
        })
    }
}
