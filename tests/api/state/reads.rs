use fencepost_support::*;

/// Follows `next` to the end, and gives one field of every item, page by page.
fn pages(path: &str, query: &[(&str, &str)], list: &str, field: &str) -> Value {
    let (mut pages, mut after) = (Vec::new(), None::<String>);
    loop {
        let mut query = query.to_vec();
        query.extend(after.as_deref().map(|cursor| ("after", cursor)));
        let page = shared().get(path, &query).ok();
        pages.push(column(&page[list], field));
        match page.get("next").unwrap().as_str() {
            Some(next) => after = Some(next.to_owned()),
            None => return json!(pages),
        }
    }
}

fn key_pages(grant: &Value, query: &[(&str, &str)]) -> Value {
    let query = [query, &[("lease", lease_of(grant))]].concat();
    pages("/v1/state", &query, "entries", "key")
}

fn page_sizes(pages: &Value) -> Vec<usize> {
    let pages = pages.as_array().unwrap().iter();
    pages.map(|page| page.as_array().unwrap().len()).collect()
}

fn grant_with_keys<K: Into<String>>(keys: impl IntoIterator<Item = K>) -> Value {
    let grant = shared().grant();
    let keys: Vec<String> = keys.into_iter().map(Into::into).collect();
    for chunk in keys.chunks(500) {
        let set: Value = chunk.iter().map(|key| (key, 1)).collect();
        shared().write(&grant, json!({"set": set})).ok();
    }
    grant
}

#[test]
fn a_lease_reads_back_as_it_was_granted() {
    let api = shared();
    let grant = api
        .call("acquire", with(&new_request(), json!({"meta": ["why"]})))
        .ok();
    let lease = api.lease(&grant);
    for field in ["lease", "holder", "token", "acquired_at", "expires_at"] {
        assert_eq!(lease[field], grant[field], "{field}");
    }
    assert_eq!(lease["status"], "held");
    assert_eq!(lease["meta"], json!(["why"]));
    assert!((1..=LONG_MS).contains(&number(&lease["remaining_ms"])));
}

#[test]
fn an_ended_lease_has_no_time_remaining() {
    let api = shared();
    let released = api.grant();
    api.release(&released).ok();
    assert_eq!(api.lease(&released)["remaining_ms"], 0);
    assert_eq!(api.lease(&api.lapsed_grant())["remaining_ms"], 0);
}

#[test]
fn an_entry_says_who_wrote_it_and_when() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"seq": 4, "set": {"k": "v"}})).ok();
    let entry = api.entry(&grant, "k").ok();
    let expected =
        json!({"key": "k", "value": "v", "token": grant["token"], "seq": 4, "holder": "A"});
    assert_eq!(with(&entry, expected), entry);
    let held = number(&grant["acquired_at"])..number(&grant["expires_at"]);
    assert!(held.contains(&number(&entry["written_at"])));
}

#[test]
fn what_is_missing_is_not_found() {
    let api = shared();
    api.get("/v1/lease", &[("lease", &unique("nowhere"))])
        .refused(404, "not_found");
    api.entry(&api.grant(), "nothing").refused(404, "not_found");
}

#[test]
fn leases_are_listed_by_name_in_pages() {
    let (api, prefix) = (shared(), unique("list"));
    for name in ["c", "a", "d", "b"] {
        api.acquire(&format!("{prefix}/{name}"), name, LONG_MS);
    }
    let list = |limit| {
        pages(
            "/v1/leases",
            &[("prefix", &prefix), ("limit", limit)],
            "leases",
            "holder",
        )
    };
    assert_eq!(list("3"), json!([["a", "b", "c"], ["d"]]));
    assert_eq!(list("2"), json!([["a", "b"], ["c", "d"]]));
}

#[test]
fn leases_are_filtered_by_status_and_holder() {
    let (api, prefix) = (shared(), unique("list"));
    let acquire = |name: &str, ttl_ms| api.acquire(&format!("{prefix}/{name}"), name, ttl_ms);
    acquire("a", LONG_MS);
    api.release(&acquire("b", LONG_MS)).ok();
    api.await_expiry(&acquire("c", 1_000));
    let list = |filter| {
        pages(
            "/v1/leases",
            &[("prefix", &prefix), filter],
            "leases",
            "holder",
        )
    };
    assert_eq!(list(("status", "held")), json!([["a"]]));
    assert_eq!(list(("status", "released")), json!([["b"]]));
    assert_eq!(list(("status", "expired")), json!([["c"]]));
    assert_eq!(list(("holder", "b")), json!([["b"]]));
}

#[test]
fn a_page_holds_100_by_default_and_1000_at_most() {
    let grant = grant_with_keys((0..1_001).map(|index| format!("{index:04}")));
    assert_eq!(
        page_sizes(&key_pages(&grant, &[])),
        [vec![100; 10], vec![1]].concat()
    );
    for limit in ["1000", "1001"] {
        assert_eq!(
            page_sizes(&key_pages(&grant, &[("limit", limit)])),
            [1_000, 1]
        );
    }
}

#[test]
fn large_values_make_shorter_pages_and_none_is_skipped() {
    let api = shared();
    let (grant, value) = (api.grant(), "x".repeat(800_000));
    for key in 0..9 {
        api.write(&grant, json!({"set": {key.to_string(): value}}))
            .ok();
    }
    let sizes = page_sizes(&key_pages(&grant, &[]));
    assert_eq!(sizes.iter().sum::<usize>(), 9);
    assert!(sizes.iter().all(|size| (1..=6).contains(size)), "{sizes:?}");
}

#[test]
fn paging_passes_over_deleted_keys() {
    let grant = grant_with_keys(["a", "b", "c", "d", "e"]);
    shared()
        .write(&grant, json!({"seq": 2, "delete": ["b", "c"]}))
        .ok();
    let pages = key_pages(&grant, &[("limit", "2")]);
    let keys: Vec<_> = pages
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|p| p.as_array().unwrap())
        .collect();
    assert_eq!(json!(keys), json!(["a", "d", "e"]));
}

#[test]
fn a_cursor_passes_any_key() {
    let grant = grant_with_keys(["a&b=c", "a+b c", "é/%2F", "😀"]);
    let expected = json!([["a&b=c"], ["a+b c"], ["é/%2F"], ["😀"]]);
    assert_eq!(key_pages(&grant, &[("limit", "1")]), expected);
}

#[test]
fn wildcards_in_a_key_prefix_are_plain_characters() {
    let grant = grant_with_keys(["a%1", "a_1", "a*1", "ab1", "A%1"]);
    for prefix in ["a%", "a_", "a*"] {
        assert_eq!(
            key_pages(&grant, &[("prefix", prefix)]),
            json!([[format!("{prefix}1")]])
        );
    }
}

#[test]
fn wildcards_in_a_lease_prefix_are_plain_characters() {
    let (api, stem) = (shared(), unique("list"));
    for name in ["%", "_", "x"] {
        api.acquire(&format!("{stem}{name}"), name, LONG_MS);
    }
    for name in ["%", "_"] {
        let query = [("prefix", &*format!("{stem}{name}"))];
        assert_eq!(
            pages("/v1/leases", &query, "leases", "holder"),
            json!([[name]])
        );
    }
}

#[test]
fn a_prefix_covers_every_character_that_can_follow_it() {
    let long = "p".repeat(400);
    let under =
        ["", "!", "\u{ffff}", "😀", "\u{10ffff}", "\u{10ffff}z"].map(|end| format!("{long}{end}"));
    let grant = grant_with_keys(under.iter().map(String::as_str).chain(["o", "q"]));
    assert_eq!(key_pages(&grant, &[("prefix", &long)]), json!([under]));
    assert_eq!(
        key_pages(&grant, &[("prefix", &under[4])]),
        json!([under[4..]])
    );
}

#[test]
fn no_read_shows_a_secret_or_its_hash() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"k": 1}})).ok();
    let rows = api.sql(
        "SELECT secret_hash FROM leases WHERE name = ?",
        &[grant["lease"].clone()],
    );
    let lease = lease_of(&grant);
    for answer in [
        api.get("/v1/lease", &[("lease", lease)]),
        api.get("/v1/leases", &[("prefix", lease)]),
        api.get("/v1/state", &[("lease", lease)]),
        api.get("/v1/events", &[("lease", lease)]),
        api.entry(&grant, "k"),
        api.check(&grant),
        api.call("acquire", json!({"lease": lease, "holder": "A"})),
    ] {
        assert!(answer.text.contains(r#""A""#), "{}", answer.text);
        for hidden in [&grant["secret"], &rows[0]["secret_hash"]] {
            assert!(
                !answer.text.contains(hidden.as_str().unwrap()),
                "{}",
                answer.text
            );
        }
    }
}

#[test]
fn the_database_holds_no_secret_in_the_clear() {
    let api = shared();
    let grant = api.grant();
    api.write(&grant, json!({"set": {"k": 1}, "then": "release"}))
        .ok();
    for (table, name) in [
        ("leases", "name"),
        ("grants", "lease"),
        ("state", "lease"),
        ("events", "lease"),
    ] {
        let sql = format!("SELECT * FROM {table} WHERE {name} = ?");
        let rows = api.sql(&sql, &[grant["lease"].clone()]);
        assert!(!rows.is_empty(), "{table}");
        assert!(
            !json!(rows)
                .to_string()
                .contains(grant["secret"].as_str().unwrap()),
            "{table}"
        );
    }
}

#[test]
fn a_bad_query_is_refused_by_name() {
    for (path, word) in [
        ("/v1/lease", "lease"),
        ("/v1/lease?lease=a&lease=b", "lease"),
        ("/v1/lease?lease=%FF", "UTF-8"),
        ("/v1/leases?prefx=a", "prefix"),
        ("/v1/leases?status=taken", "status"),
        ("/v1/leases?limit=0", "limit"),
        ("/v1/leases?limit=ten", "limit"),
        ("/v1/leases?after=%21%21", "after"),
        ("/v1/state?key=k", "lease"),
        ("/v1/state?lease=a&key=k&prefix=k", "prefix"),
    ] {
        invalid(shared().get(path, &[]), &[word]);
    }
}
