//! Reading a reply, and handing its items and its page to their owners.

use super::{Network, Purpose};
use crate::base::{Error, Page, Stamp};
use crate::engine::context::Context;
use crate::engine::handles::Priority;
use crate::engine::items::Items;
use crate::engine::orders::{Orders, PageRequest, Query, Rows};
use crate::json::Json;
use crate::source::{Batch, Found, Reply};

const MAX_MERGED_LISTS: usize = 10_000;

/// A reply that has been read.
enum Answer<J> {
    Items(Vec<Batch<J>>),
    Page(Page, Vec<Found<J>>),
    Children(Vec<Query<J>>),
}

fn read<J: Json>(cx: &Context<J>, purpose: &Purpose<J>, reply: &Reply<J>) -> Result<Answer<J>, Error> {
    match purpose {
        Purpose::Items { collection, source, asked, .. } => {
            source.read_items(&cx.catalog[*collection].fields, asked, reply).map(Answer::Items)
        }
        Purpose::Page(PageRequest { list, sent: ask, rows, source: Some(source), .. }) => {
            let (page, found) =
                source.read_page(&cx.catalog.list_fields(*list), *rows == Rows::Whole, ask, reply)?;
            Ok(Answer::Page(page, found))
        }
        Purpose::Page(_) => {
            reply.failure().map_or(Ok(()), Err)?;
            let queries = reply.body.as_ref().map_or_else(Vec::new, J::values);
            if queries.len() > MAX_MERGED_LISTS {
                return Err(Error::limit(&["a merge has more than 10,000 lists"]));
            }
            Ok(Answer::Children(queries.into_iter().map(Query::new).collect()))
        }
    }
}

impl<J: Json> Network<J> {
    /// Takes the outcome of an attempt.
    pub(crate) fn handle_reply(
        &mut self,
        cx: &mut Context<J>,
        items: &mut Items<J>,
        orders: &mut Orders<J>,
        number: u32,
        result: Result<Reply<J>, Error>,
    ) {
        let Some((index, flight)) = self.flights.live(number) else { return };
        let (status, retry_after, is_foreign) = result
            .as_ref()
            .map_or((0, None, false), |reply| (reply.status, reply.retry_after, reply.is_foreign));
        let body = result.as_ref().ok().and_then(|reply| reply.body.clone());
        let answer = match result
            .and_then(|reply| read(cx, &flight.purpose, &reply).map_err(|error| error.with_body(reply.text)))
        {
            Ok(answer) => answer,
            Err(error) => {
                let error = error.at(flight.request.url(), status);
                // The login is not another origin's to refuse.
                return match status {
                    401 if is_foreign => self.flights.give_up(cx, index, error),
                    _ => self.flights.attempt_failed(cx, index, error, retry_after),
                };
            }
        };
        let flight = self.flights.end(cx, index);
        let (url, stamp) = (flight.request.url(), Stamp { at: flight.sent_at, ..cx.io.stamp(flight.lease) });
        let source = match &flight.purpose {
            Purpose::Items { source, .. } => Some(source),
            Purpose::Page(page) => page.source.as_ref(),
        };
        for also in source.iter().flat_map(|source| source.side_loads()) {
            let records = body.as_ref().map_or_else(Vec::new, |body| also.records(body));
            items.take_side_loaded(cx, flight.purpose.source(), also, &records, stamp);
        }
        match (flight.purpose, answer) {
            (Purpose::Items { collection, batch, .. }, Answer::Items(answers)) => {
                let (mut again, mut last_error) = (Vec::new(), None);
                for (item, answer) in batch.into_iter().zip(answers) {
                    match answer {
                        Batch::Found(found) => items.take_answer(cx, item, Some(found), stamp),
                        Batch::Absent => items.take_answer(cx, item, None, stamp),
                        Batch::Failed(error) => {
                            items.fail(cx, item, Some(last_error.insert(error.at(url, 0)).clone()), stamp)
                        }
                        Batch::Again if items.is_wanted(item) => again.push(item),
                        Batch::Again => items.cancel_fetch(cx, item),
                    }
                }
                while !again.is_empty() {
                    again = self.send_batch(cx, items, collection, again, flight.priority, None);
                }
                if let Some(error) = last_error {
                    cx.io.report_failure(error, flight.priority == Priority::Visible);
                }
            }
            (Purpose::Page(request), Answer::Page(page, found)) => {
                items.take_page(cx, cx.catalog[request.list].collection, found, page.total, stamp);

                orders[request.order].take_page(cx, &request.ask, page, stamp, url);
            }
            (Purpose::Page(page), Answer::Children(queries)) => {
                orders[page.order].take_children(cx, queries, stamp)
            }
            _ => {}
        }
    }
}
