//! The tables in `tests/cases/`, which `tests/package/cases.test.js` holds the TypeScript side to.

use pagefill::base::time;
use pagefill::source::path::Path;
use serde_json::Value;

use crate::world::Native;

fn cases(table: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(table).unwrap()["cases"].as_array().unwrap().clone()
}

#[test]
fn paths_read_as_the_table_says() {
    for case in cases(include_str!("../cases/paths.json")) {
        let found = Path::new(case[1].as_str().unwrap()).find(&Native::from(case[0].clone()));
        assert_eq!(found.map_or(Value::Null, |found| (*found.0).clone()), case[2], "{case}");
    }
}

#[test]
fn times_read_as_the_table_says() {
    for case in cases(include_str!("../cases/times.json")) {
        assert_eq!(
            time::parse(case[0].as_str().unwrap()).map(|time| time.millis()),
            case[1].as_f64(),
            "{case}"
        );
    }
}
