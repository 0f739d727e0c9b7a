//! The catalog: collections, lists and their options, with the defaults filled in.

use std::ops::Index;
use std::rc::Rc;

use super::handles::{CollectionId, ListId};
use super::options::{CacheOptions, CollectionOptions, ListOptions, PagingOption, PolicyOptions};
use crate::base::time::DAY;
use crate::base::{Error, Map, Millis, Paging, Warnings, hash};
use crate::json::Json;
use crate::list::bucket::Unit;
use crate::source::path::Path;
use crate::source::{Fields, Key, Source};
use crate::store::{Keys, Reach, Target};

const MIB: f64 = 1024.0 * 1024.0;

/// The options that a collection or a list may override.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub(crate) stale_time: Millis,
    pub(crate) max_age: Millis,
    pub(crate) min_refresh: Millis,
    /// 0 for off.
    pub(crate) poll: Millis,
    pub(crate) persist: bool,
    /// How many pages.
    pub(crate) read_ahead: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            stale_time: 300_000.0,
            max_age: 7.0 * DAY as f64,
            min_refresh: 5000.0,
            poll: 0.0,
            persist: true,
            read_ahead: 0,
        }
    }
}

impl Policy {
    fn with(self, options: &PolicyOptions) -> Self {
        Self {
            stale_time: options.stale_time.unwrap_or(self.stale_time),
            max_age: options.max_age.unwrap_or(self.max_age),
            min_refresh: options.min_refresh_interval.unwrap_or(self.min_refresh),
            poll: options.refetch_interval.unwrap_or(self.poll),
            persist: options.persist.unwrap_or(self.persist),
            read_ahead: options.read_ahead.map_or(self.read_ahead, |pages| pages as u32),
        }
    }
}

/// The options of the cache.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) policy: Policy,
    pub(crate) retry: u32,
    pub(crate) timeout: Millis,
    pub(crate) max_memory_bytes: usize,
    pub(crate) max_disk_bytes: u64,
    pub(crate) refetch_on_focus: bool,
    pub(crate) refetch_on_reconnect: bool,
}

/// A collection's options. One that another tab names has the defaults until it is defined.
pub(crate) struct Collection<J> {
    pub(crate) name: String,
    /// The start of its keys.
    pub(crate) prefix: String,
    pub(crate) policy: Policy,
    pub(crate) source: Option<Rc<Source<J>>>,
    pub(crate) fields: Fields,
    pub(crate) replica_lag: Millis,
    pub(crate) trust_version_for: Millis,
    /// For how long a version outranks a lower one.
    pub(crate) patience: Millis,
    /// The collection whose items are the same things as its own.
    pub(crate) changes_with: Option<CollectionId>,
    /// The other collections that `changesWith` ties to this one, however indirectly.
    pub(crate) partners: Vec<CollectionId>,
    /// The paths at which its items hold the records of other collections.
    pub(crate) embeds: Rc<[(Path, CollectionId)]>,
    pub(crate) lists: Vec<ListId>,
    /// Whether any of those has had a rule.
    pub(crate) has_rules: bool,
}

/// A list's options.
pub(crate) struct List<J> {
    pub(crate) collection: CollectionId,
    pub(crate) name: String,
    /// The start of its keys.
    pub(crate) prefix: String,
    pub(crate) policy: Policy,
    /// Has `ids` and `pages`, which are compiled for each set of params.
    pub(crate) sources: J,
    /// How its functions are paged.
    pub(crate) paging: Paging,
    pub(crate) score: Option<Path>,
    pub(crate) descending: bool,
    pub(crate) bucket: Option<Unit>,
    pub(crate) bucket_stale_time: Millis,
    /// The list that it merges, and `over`.
    pub(crate) merge: Option<(ListId, J)>,
}

impl<J> List<J> {
    /// Whether it is made of other lists: a merge, or a range of buckets.
    pub(crate) fn is_composite(&self) -> bool {
        self.merge.is_some() || self.bucket.is_some()
    }
}

/// Other parts look options up by handle, as in `catalog[list].policy`, and cannot change them.
pub(crate) struct Catalog<J> {
    settings: Settings,
    keys: Keys,
    collections: Vec<Collection<J>>,
    lists: Vec<List<J>>,
    by_name: Map<String, CollectionId>,
    embedded: Vec<CollectionId>,
    warnings: Warnings,
}

impl<J> Index<CollectionId> for Catalog<J> {
    type Output = Collection<J>;

    fn index(&self, collection: CollectionId) -> &Collection<J> {
        &self.collections[u32::from(collection) as usize]
    }
}

impl<J> Index<ListId> for Catalog<J> {
    type Output = List<J>;

    fn index(&self, list: ListId) -> &List<J> {
        &self.lists[u32::from(list) as usize]
    }
}

impl<J: Json> Catalog<J> {
    pub(crate) fn new(options: &CacheOptions, keys: Keys) -> Self {
        let settings = Settings {
            policy: Policy::default().with(&options.policy),
            retry: options.retry.unwrap_or(3.0) as u32,
            timeout: options.timeout.unwrap_or(30_000.0),
            max_memory_bytes: options.max_memory_bytes.unwrap_or(16.0 * MIB) as usize,
            max_disk_bytes: options.max_disk_bytes.unwrap_or(128.0 * MIB) as u64,
            refetch_on_focus: options.refetch_on_focus.unwrap_or(true),
            refetch_on_reconnect: options.refetch_on_reconnect.unwrap_or(true),
        };
        Self {
            settings,
            keys,
            collections: Vec::new(),
            lists: Vec::new(),
            by_name: Map::default(),
            embedded: Vec::new(),
            warnings: Warnings::default(),
        }
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    /// Where to say what is odd about the options, or about replies read with them.
    pub(crate) fn warnings(&self) -> &Warnings {
        &self.warnings
    }

    pub(crate) fn collections(&self) -> impl Iterator<Item = CollectionId> + use<J> {
        (0..self.collections.len() as u32).map(CollectionId::from)
    }

    pub(crate) fn lists(&self) -> impl Iterator<Item = ListId> + use<J> {
        (0..self.lists.len() as u32).map(ListId::from)
    }

    pub(crate) fn find_collection(&self, name: &str) -> Option<CollectionId> {
        self.by_name.get(name).copied()
    }

    /// Works out the partners of every collection anew.
    fn tie_partners(&mut self) {
        let mut groups: Vec<Vec<CollectionId>> = Vec::new();
        for own in self.collections() {
            let Some(other) = self[own].changes_with else { continue };
            let mut joined = Vec::new();
            for group in groups.extract_if(.., |group| group.contains(&own) || group.contains(&other)) {
                joined.extend(group);
            }
            joined.retain(|tied| *tied != own && *tied != other);
            joined.extend_from_slice(&[own, other]);
            groups.push(joined);
        }
        self.collections.iter_mut().for_each(|collection| collection.partners.clear());
        for group in &groups {
            for &own in group {
                self.collections[u32::from(own) as usize].partners =
                    group.iter().copied().filter(|&other| other != own).collect();
            }
        }
    }

    /// Whether a version of an item of one says anything of the other's.
    pub(crate) fn share_versions(&self, a: CollectionId, b: CollectionId) -> bool {
        let field = |collection: CollectionId| self[collection].fields.version.as_ref().map(|path| &path.0);
        field(a).is_some() && field(a) == field(b)
    }

    /// What `target` means for the partners of its collection. A refusal may be of one alone.
    pub(crate) fn mirror(&self, target: &Target) -> Vec<Target> {
        let is_shared = matches!(target.reach, Reach::Item | Reach::Gone | Reach::Items);
        let Some(own) = self.find_collection(&target.collection).filter(|_| is_shared) else {
            return Vec::new();
        };
        let mirrored = |partner: CollectionId| {
            let version = if self.share_versions(own, partner) { &target.detail } else { "" };
            Target::new(target.reach, &self[partner].name, &target.name, version)
        };
        self[own].partners.iter().copied().map(mirrored).collect()
    }

    /// Whether `target` names something that has `persist: false`.
    pub(crate) fn is_private(&self, target: &Target) -> bool {
        let list = self.list_named(&target.collection, &target.name).filter(|_| !target.is_item());
        list.is_some_and(|list| !self[list].policy.persist)
            || self
                .find_collection(&target.collection)
                .map_or(!self.settings.policy.persist, |own| !self[own].policy.persist)
    }

    /// Whether the items of another collection hold records of this one.
    pub(crate) fn is_embedded(&self, collection: CollectionId) -> bool {
        self.embedded.contains(&collection)
    }

    /// Whether `path`, in an item of `holder`, leads to a field of an embedded `record` that may change.
    pub(crate) fn leads_into(&self, holder: CollectionId, path: &str, record: CollectionId) -> bool {
        self[holder].embeds.iter().any(|(own, inner)| {
            path.strip_prefix(&own.0).and_then(|rest| rest.strip_prefix('.')).is_some_and(|rest| {
                let is_id = matches!(&self[*inner].fields.id, Key::Single(id) if id.0 == rest);
                (*inner == record && !is_id) || self.leads_into(*inner, rest, record)
            })
        })
    }

    /// The items that must be fetched again if `target` is, because it is of records that have no
    /// source of their own, and come inside those.
    pub(crate) fn carriers(&self, target: &Target) -> Vec<Target> {
        let own = self.find_collection(&target.collection);
        let Some(own) = own.filter(|&own| {
            self[own].source.is_none()
                && matches!(target.reach, Reach::Item | Reach::Items)
                && !target.is_of_absences()
        }) else {
            return Vec::new();
        };
        let embeds = |carrier: &&Collection<J>| carrier.embeds.iter().any(|(_, other)| *other == own);
        let mut all = Vec::new();
        for carrier in self.collections.iter().filter(embeds) {
            let direct = Target::new(Reach::Items, &carrier.name, "", "");
            all.append(&mut self.carriers(&direct));
            all.push(direct);
        }
        all
    }

    /// The collection with this name, which is added if need be.
    pub(crate) fn collection_named(&mut self, name: &str) -> CollectionId {
        self.find_collection(name).unwrap_or_else(|| {
            let collection = self.collection(name, self.settings.policy, &CollectionOptions::default(), None);
            let handle = CollectionId::from(self.collections.len() as u32);
            self.collections.push(collection);
            self.by_name.insert(name.into(), handle);
            handle
        })
    }

    pub(crate) fn list_named(&self, collection: &str, name: &str) -> Option<ListId> {
        self[self.find_collection(collection)?].lists.iter().copied().find(|&list| self[list].name == name)
    }

    pub(crate) fn collection_of(&self, list: ListId) -> &Collection<J> {
        &self[self[list].collection]
    }

    /// Where the ID, version and score stand in a list's rows.
    pub(crate) fn list_fields(&self, list: ListId) -> Fields {
        let source = ["ids", "pages"].into_iter().find_map(|key| self[list].sources.member(key));
        let entry_meta = source.and_then(|source| source.text_at("entryMeta")).map(Path);
        let owner = format!("list \"{}\"", self[list].name);
        Fields {
            owner,
            list: Some(hash(&self[list].name) >> 32),
            score: self[list].score.clone(),
            entry_meta,
            ..self.collection_of(list).fields.clone()
        }
    }

    fn collection(
        &self,
        name: &str,
        policy: Policy,
        options: &CollectionOptions,
        raw: Option<&J>,
    ) -> Collection<J> {
        let partner = raw.and_then(|raw| raw.text_at("changesWith"));
        Collection {
            name: name.into(),
            prefix: self.keys.collection::<J>(name),
            policy,
            source: raw.and_then(|raw| raw.member("items")).map(|source| Rc::new(Source::new(&source, None))),
            fields: Fields {
                owner: format!("collection \"{name}\""),
                list: None,
                id: raw.and_then(Key::of).unwrap_or_default(),
                version: options.version_field.as_deref().map(Path::new),
                score: None,
                entry_meta: None,
                warnings: self.warnings.clone(),
            },
            replica_lag: options.replica_lag.unwrap_or(0.0),
            trust_version_for: options.trust_version_for.unwrap_or(DAY as f64),
            patience: options.replica_lag.unwrap_or(0.0).max(60_000.0),
            changes_with: partner.and_then(|name| self.find_collection(&name)),
            partners: Vec::new(),
            embeds: Rc::default(),
            lists: Vec::new(),
            has_rules: false,
        }
    }

    /// Defines a collection, or replaces its options.
    pub(crate) fn define_collection(&mut self, name: &str, options: &J) -> Result<CollectionId, Error> {
        let policy = self.settings.policy.with(&options.decode()?);
        let handle = self.collection_named(name);
        let mut embeds = Vec::new();
        for given in options.member("embeds").iter() {
            for (path, other) in given.keys().into_iter().zip(given.values()) {
                let other = self.collection_named(&other.text_at("name").unwrap_or_default());
                embeds.push((Path(path), other));
                self.embedded.retain(|known| *known != other);
                self.embedded.push(other);
            }
        }
        let (lists, has_rules) = (self[handle].lists.clone(), self[handle].has_rules);
        let collection = Collection {
            lists,
            has_rules,
            embeds: embeds.into(),
            ..self.collection(name, policy, &options.decode()?, Some(options))
        };
        let is_tied = collection.changes_with.is_some() || !self[handle].partners.is_empty();
        self.collections[u32::from(handle) as usize] = collection;
        if is_tied {
            self.tie_partners();
        }
        Ok(handle)
    }

    /// Defines a list, or replaces its options. `merge.list` is `{ collection, name }`.
    pub(crate) fn define_list(&mut self, collection: &str, name: &str, options: &J) -> Result<ListId, Error> {
        let known = self.list_named(collection, name);
        let collection = self.collection_named(collection);
        let merge = options.member("merge").and_then(|merge| {
            let list = merge.member("list")?;
            Some((
                self.list_named(&list.text_at("collection")?, &list.text_at("name")?)?,
                merge.member("over")?,
            ))
        });
        let ListOptions { paging, score_field, order, bucket, bucket_stale_time } = options.decode()?;
        let list = List {
            collection,
            name: name.into(),
            prefix: Keys::list::<J>(&self[collection].prefix, name),
            policy: Policy { stale_time: 0.0, ..self[collection].policy }.with(&options.decode()?),
            sources: options.clone(),
            paging: match paging {
                Some(PagingOption::Offset) | None => Paging::Offset,
                Some(PagingOption::Cursor) => Paging::Token,
                Some(PagingOption::All) => Paging::All,
            },
            score: score_field.map(Path),
            descending: order.as_deref() != Some("asc"),
            bucket: bucket.as_deref().map(Unit::named),
            bucket_stale_time: bucket_stale_time.unwrap_or(DAY as f64),
            merge,
        };
        self.collections[u32::from(collection) as usize].has_rules |= options.member("rule").is_some();
        let handle = known.unwrap_or(ListId::from(self.lists.len() as u32));
        if known.is_some() {
            self.lists[u32::from(handle) as usize] = list;
        } else {
            self.lists.push(list);
            self.collections[u32::from(collection) as usize].lists.push(handle);
        }
        Ok(handle)
    }
}
