//! The options of an insert that say where its item goes.

use crate::base::{Entry, Error};
use crate::engine::context::Context;
use crate::engine::handles::{CollectionId, Job};
use crate::engine::items::{Destination, Draft, Stage};
use crate::json::Json;
use crate::list::Push;
use crate::source::path::Path;

/// Reads `into`, whose entries are `{ name, query, at }`.
pub(super) fn destinations<J: Json>(
    cx: &Context<J>,
    collection: &str,
    spec: &J,
) -> Result<Vec<Destination<J>>, Error> {
    let read = |into: J| {
        let name = into.text_at("name").unwrap_or_default();
        let (list, query) = (cx.catalog.list_named(collection, &name), into.member("query"));
        let (list, query) = list
            .zip(query)
            .ok_or_else(|| Error::config(&["`into` must hold lists of ", collection, "; got ", &name]))?;
        if cx.catalog[list].merge.is_some() {
            return Err(Error::config(&[
                "insert into the lists that ",
                &name,
                " merges, not into the merge",
            ]));
        }
        let entry = spec
            .member("optimistic")
            .map(|item| cx.catalog.list_fields(list).describe(Entry::default(), &item));
        let push = Push {
            entry: entry.transpose()?.unwrap_or_default(),
            delete: false,
            reveal: true,
            descending: cx.catalog[list].descending,
            is_last: into.text_at("at").as_deref() == Some("end"),
        };
        Ok(Destination { list, params: query.text_at("key").unwrap_or_default(), query, push })
    };
    let mut all = Vec::new();
    for into in spec.values_at("into") {
        all.push(read(into)?);
    }
    Ok(all)
}

/// The draft of an insert that has `optimistic`. That is a plain copy of `shown`, the app's own object.
pub(super) fn draft<J: Json>(
    cx: &Context<J>,
    collection: CollectionId,
    into: &[Destination<J>],
    spec: &J,
) -> Result<Option<Draft<J>>, Error> {
    let (Some(item), Some(shown)) = (spec.member("optimistic"), spec.member("shown")) else {
        return Ok(None);
    };
    let mark = |path: String| match Path::new(&path).value(&item) {
        Some(value) => Ok((Path(path), value.plain())),
        None => Err(Error::config(&["`optimistic` has nothing at `matchBy`, \"", &path, "\""])),
    };
    Ok(Some(Draft {
        write: Job::default(),
        collection,
        key: spec.text_at("key").unwrap_or_default().into(),
        item: shown,
        copy: item.clone(),
        into: into.to_vec(),
        mark: spec.text_at("matchBy").map(mark).transpose()?,
        stage: Stage::Saving,
        began: cx.io.tick(),
        real: cx.catalog[collection]
            .fields
            .entry(&item)
            .ok()
            .filter(|_| spec.flag_at("keepsId") == Some(true)),
    }))
}
