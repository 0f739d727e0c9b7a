//! The parsers that the project wrote, on seeded random input: none panics, and each gives back
//! what was put in. With `SEEDS` in the millions, this is the fuzzer.

use pagefill::base::fields::{FieldReader, FieldWriter};
use pagefill::base::{Version, time};
use pagefill::json::Json;
use pagefill::source::headers;
use pagefill::source::path::Path;
use pagefill::source::template::{Place, Template, Value, fill_body};
use pagefill::store::Message;
use serde_json::json;

use crate::world::backend::LISTS;
use crate::world::{Native, Random, World, for_seeds};

const PIECES: [&str; 44] = [
    "{",
    "}",
    "{a}",
    "{{a}}",
    "?",
    "&",
    "=",
    "/",
    "#",
    "%",
    "..",
    ".",
    ",",
    ";",
    "\"",
    "'",
    "\\",
    "\t",
    "\n",
    " ",
    "<",
    ">",
    "rel",
    "next",
    "a",
    "0",
    "1",
    "9",
    "-",
    "+",
    ":",
    "T",
    "Z",
    "2026-01-31",
    "23:59:60",
    "18446744073709551615",
    "9007199254740992",
    "4294967295",
    "日本",
    "é",
    "😀",
    "__proto__",
    "\0",
    "",
];

fn noise(random: &mut Random) -> String {
    (0..random.below(12)).map(|_| random.pick(&PIECES)).collect()
}

/// `text` with a few characters cut out, or pieces put in.
fn damage(random: &mut Random, text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..=random.below(3) {
        let at = random.below(chars.len() as u64 + 1) as usize;
        let end = (at + random.pick(&[0, 1, 1, 5, 1000])).min(chars.len());
        chars.splice(at..end, random.pick(&PIECES).chars());
    }
    chars.into_iter().collect()
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_value_in_a_template_stays_one_value() {
    for_seeds(20_000, |seed| {
        let random = &mut Random::new(seed);
        let text = noise(random);
        let lookup = |_: &str, _: Place, _: &str| Ok(Value::scalar::<Native>(&text, false));
        _ = Template::new(&noise(random)).fill_url(&lookup);
        match Template::new("/x/{a}/y?q={a}&z=1").fill_url(&lookup) {
            Ok(url) => {
                let parts: Vec<&str> = url.split(['/', '?', '&', '=', '#']).collect();
                assert_eq!(
                    (parts.len(), percent_decoded(parts[2]), percent_decoded(parts[5])),
                    (8, text.clone(), text.clone())
                );
            }
            Err(_) => assert!(matches!(&*text, "" | "." | "..")),
        }
        let body =
            fill_body(&Native::from(json!({ "one": "{a}", "in": ["<{a}>"] })), &lookup).unwrap().unwrap();
        assert_eq!(*Native::parse(&body).unwrap().0, json!({ "one": text, "in": [format!("<{text}>")] }));
    });
}

#[test]
fn a_path_finds_any_key() {
    for_seeds(20_000, |seed| {
        let random = &mut Random::new(seed);
        let (outer, inner) = (noise(random) + "k", noise(random) + "k");
        let root = Native::from(json!({ &outer: { &inner: [1, 2] } }));
        _ = Path::new(&noise(random)).find(&root);
        assert_eq!(
            Path::new(&format!("{outer}.{inner}.-1")).find(&root).map(|found| found.json()),
            Some("2".into())
        );
    });
}

#[test]
fn headers_give_their_total_and_their_next_link() {
    for_seeds(20_000, |seed| {
        let random = &mut Random::new(seed);
        _ = (headers::total(&noise(random)), headers::link(&noise(random), pagefill::base::Side::After));
        let total = random.below(1 << 53);
        assert_eq!(
            headers::total(&format!("{}{total} ", random.pick(&["", " ", "0-24/", "items 0-9/", "*/"]))),
            Some(total)
        );
        let (title, target) =
            (noise(random).replace(['"', '\\'], ""), noise(random).replace(['>', ' ', '\t', '\n'], ""));
        let relation = random.pick(&["rel=next", "rel=\"next\"", "REL = \"last Next\""]);
        let link = format!("</a,b>; title=\"{title}\"; rel=prev, <{target}> ; {relation}");
        assert_eq!(headers::link(&link, pagefill::base::Side::After), Some(&*target), "{link}");
        _ = headers::link(&damage(random, &link), pagefill::base::Side::After);
    });
}

#[test]
fn times_and_versions_keep_their_order() {
    for_seeds(20_000, |seed| {
        let random = &mut Random::new(seed);
        let times = [(); 2].map(|()| random.below(315_000_000_000_000) as i64 - 62_000_000_000_000);
        let texts = times.map(time::format);
        assert_eq!(time::parse(&texts[0]).unwrap().millis(), times[0] as f64);
        assert_eq!(
            Version::parse(&texts[0]).partial_cmp(&Version::parse(&texts[1])),
            times[0].partial_cmp(&times[1])
        );
        let numbers =
            [(); 2].map(|()| u128::from(random.below(1 << 53)) << random.below(40) >> random.below(90));
        let versions =
            numbers.map(|number| Version::parse(&format!("{}.{:03}", number / 1000, number % 1000)).unwrap());
        assert_eq!(versions[0].partial_cmp(&versions[1]), numbers[0].partial_cmp(&numbers[1]));
        _ = (Version::parse(&damage(random, &texts[0])), Version::parse(&noise(random)));
    });
}

#[test]
fn fields_carry_any_text() {
    for_seeds(20_000, |seed| {
        let random = &mut Random::new(seed);
        let (text, number, mut out) = (noise(random), random.below(u64::MAX), FieldWriter::default());
        out.text(&text).number(number).end();
        let from = &mut FieldReader(&out.0);
        assert_eq!((from.text(), from.number(), from.next_line()), (Some(text), Some(number), false));
        _ = Message::read(&damage(
            random,
            "1\t2\t0\t0\t\ns\t0\tposts\t1\tB2\t\na\t5\tposts\tl\t{}\t7\t1\t\t\t0\t0\t1\t\n",
        ));
    });
}

#[test]
fn damaged_records_never_keep_a_list_from_loading() {
    for_seeds(1000, |seed| {
        let mut world = World::new(seed, if seed % 20 == 0 { 600 } else { 30 });
        let kind = world.random.pick(&["page", "feed", "allids"]);
        let spec = json!({ "kind": kind, "list": world.random.pick(&LISTS), "count": 10 });
        world.open_tab();
        world.watch(0, spec.clone());
        world
            .act(0, |engine| {
                engine.apply(&json!([{ "op": "list-invalidate", "collection": "posts" }]).into(), true)
            })
            .unwrap();
        world.settle();
        world.kill(0);
        for record in world.disk.0.borrow_mut().values_mut() {
            match world.random.below(4) {
                0 => record.head = damage(&mut world.random, &record.head),
                1 => {
                    record.body = Native::from_text(&damage(&mut world.random, &record.body.text().unwrap()))
                }
                _ => {}
            }
        }
        world.open_tab();
        let view = world.watch(1, spec);
        world.settle();
        world.tabs[1].is_forcing = true;
        world.act(1, |engine| engine.check_view(view, true));
        world.settle();
        if kind == "feed" {
            world.act(1, |engine| engine.show_new(view));
            world.settle();
        }
        assert_eq!(world.shown(1, view).ids()[..10], world.backend.order()[..10], "{}", world.shown(1, view));
    });
}
