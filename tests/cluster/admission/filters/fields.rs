//! Random objects, made from a few telling values for each field.

use fastrand::Rng;
use serde_json::{Value, json};

/// `WEIR_TEST_SEED` tries other cases than the usual ones.
pub fn seeded() -> Rng {
    Rng::with_seed(
        std::env::var("WEIR_TEST_SEED")
            .map_or(1, |seed| seed.parse().expect("WEIR_TEST_SEED is a number")),
    )
}

/// Each path, with spaces between its keys, and an array of the values that it may have.
pub struct Fields(pub Vec<(&'static str, Value)>);

impl Fields {
    /// `base` with a value in every field.
    pub fn fill(&self, base: &Value, rng: &mut Rng) -> Value {
        let mut object = base.clone();
        for (path, values) in &self.0 {
            set(&mut object, &keys(path), Some(one_of(values, rng)));
        }
        object
    }

    /// `base` with other values in a few fields. With few changes, one filter seldom covers for another.
    pub fn vary(&self, base: &Value, rng: &mut Rng) -> Value {
        let mut object = base.clone();
        for _ in 0..rng.usize(1..=3) {
            let (path, values) = &self.0[rng.usize(..self.0.len())];
            set(&mut object, &keys(path), Some(one_of(values, rng)));
        }
        object
    }

    /// One time in three, a field or an object above it goes missing, or becomes null or of another type.
    pub fn damage(&self, mut object: Value, rng: &mut Rng) -> Value {
        if rng.usize(..3) > 0 {
            return object;
        }
        let mut keys = keys(self.0[rng.usize(..self.0.len())].0);
        // The API server checks the types in `metadata`, and that `spec` and `status` are objects.
        let typed = keys[0] == "metadata";
        if rng.bool() {
            keys.truncate(rng.usize(1 + usize::from(typed)..=keys.len()));
        }
        let value = match rng.usize(..3) {
            1 if !typed => Some(Value::Null),
            2 if !typed && keys.len() > 1 => Some(one_of(
                &json!(["", "text", 7, 1.5, true, [], ["a"], {}]),
                rng,
            )),
            _ => None,
        };
        set(&mut object, &keys, value);
        object
    }
}

pub fn one_of(values: &Value, rng: &mut Rng) -> Value {
    rng.choice(values.as_array().expect("an array"))
        .expect("a value")
        .clone()
}

fn keys(path: &str) -> Vec<&str> {
    path.split(' ').collect()
}

fn set(object: &mut Value, keys: &[&str], value: Option<Value>) {
    if !object.is_object() {
        *object = json!({});
    }
    match (keys, value) {
        ([key], Some(value)) => object[key] = value,
        ([key], None) => drop(object.as_object_mut().expect("an object").remove(*key)),
        (keys, value) => set(&mut object[keys[0]], &keys[1..], value),
    }
}

/// Times whose order as text is not their order, equal times spelled differently, and near misses.
pub fn times() -> Value {
    json!([
        "2026-03-01T10:00:04.999999999Z",
        "2026-03-01T10:00:05Z",
        "2026-03-01T10:00:05.000Z",
        "2026-03-01T10:00:05.120Z",
        "2026-03-01T10:00:05.120001Z",
        "2026-03-01T11:00:00+02:00",
        "2026-03-01T09:30:00-01:00",
        "2026-03-01t10:00:06z",
        "2026-03-01 10:00:03Z",
        "2028-02-29T00:00:00Z",
        "2026-02-29T00:00:00Z",
        "2026-04-31T00:00:00Z",
        "2026-06-30T23:59:60Z",
        "0000-01-01T00:00:00Z",
        "yesterday",
    ])
}
