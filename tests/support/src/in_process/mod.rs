//! The service on its native runtime: the real HTTP entry, retries, waits, group commit and SQL,
//! over SQLite in memory. It takes the same orders as the test server on workerd.

mod faults;
mod probe;
mod sql;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use fencepost_sim::database::{Database, configure_for_speed};
use fencepost_sim::native::{self, Config, Native, Pending};
use rusqlite::MAIN_DB;
use serde_json::{Value, json};

use self::probe::Recorder;
use crate::client::Request;
use crate::timeline::Deployment;
use crate::{Answer, Builder, items, text};

pub struct InProcess {
    config: Config,
    has_probe: bool,
    db: Rc<Database>,
    /// Absent between a kill and the next start.
    life: Option<(Native, Recorder)>,
    invocations: usize,
    running: BTreeMap<usize, Pending>,
    ended: HashMap<usize, Option<Answer>>,
    logs: Vec<Value>,
}

impl InProcess {
    pub fn new(options: &Builder, key: &str) -> Self {
        configure_for_speed();
        let db = match options.is_unmigrated {
            true => Database::without_tables(),
            false => migrated(),
        };
        let mut deployment = Self {
            config: Config {
                has_bell: !options.lacks_bell,
                ..Config::new(key)
            },
            has_probe: options.has_probe,
            db: db.expect("the database opens").into(),
            life: None,
            invocations: 0,
            running: BTreeMap::new(),
            ended: HashMap::new(),
            logs: Vec::new(),
        };
        deployment.launch(options.vars.clone());
        deployment
    }

    fn launch(&mut self, vars: BTreeMap<String, String>) {
        self.config.settings.extend(vars);
        self.config.settings.retain(|_, value| !value.is_empty());
        // Or the new life would draw the secrets and nonces of the last.
        self.config.seed += 1;
        let recorder = Recorder::new(self.has_probe);
        let hooks = Rc::new(recorder.clone());
        let native = Native::new(self.config.clone(), Rc::clone(&self.db), hooks);
        self.life = Some((native, recorder));
    }

    fn kill(&mut self) {
        self.life = None;
        let cut_off = std::mem::take(&mut self.running).into_keys();
        self.ended.extend(cut_off.map(|number| (number, None)));
    }
}

impl Deployment for InProcess {
    fn start(&mut self, request: Option<Request>) -> usize {
        self.invocations += 1;
        let Some((native, recorder)) = &mut self.life else {
            self.ended.insert(self.invocations, None);
            return self.invocations;
        };
        let request = request.map(|request| native::Request {
            headers: request.headers,
            body: request.body,
            ..native::Request::new(&request.method, &request.target)
        });
        let record = probe::describe(request.as_ref());
        let pending = match request {
            Some(request) => native.start(0, request),
            None => native.start_cron(0),
        };
        recorder.invoked(pending.id, record);
        self.running.insert(self.invocations, pending);
        self.invocations
    }

    fn outcome(&mut self, invocation: usize) -> Option<Option<Answer>> {
        self.ended.remove(&invocation)
    }

    fn hang_up(&mut self, invocation: usize) {
        if let Some(pending) = self.running.get(&invocation) {
            pending.hang_up();
        }
    }

    fn obey(&mut self, order: &str, mut body: Value) -> Result<Value, String> {
        self.advance(0);
        match order {
            "sql" => return sql::query(&self.db, text(&body["sql"]), items(&body["params"])),
            "logs" => return Ok(json!(self.logs)),
            "migrate" => {
                for migration in items(&body) {
                    let applied = self.db.connection.execute_batch(text(&migration["sql"]));
                    applied.map_err(|error| error.to_string())?;
                }
            }
            "kill" => self.kill(),
            "start" => self.launch(serde_json::from_value(body["vars"].take()).unwrap()),
            _ => {
                let (_, recorder) = self.life.as_ref().ok_or("the server is down")?;
                return recorder.obey(order, body);
            }
        }
        Ok(json!({}))
    }

    fn next_timer(&self) -> Option<u64> {
        self.life.as_ref()?.0.next_timer()
    }

    fn advance(&mut self, ms: u64) {
        let Some((native, recorder)) = &mut self.life else {
            return self.db.set_clock(self.db.now().saturating_add_unsigned(ms));
        };
        native.advance(ms);
        let lines = native.take_logs().into_iter();
        self.logs
            .extend(lines.map(|line| json!({"message": line.to_string()})));
        for (number, pending) in self.running.extract_if(.., |_, pending| pending.is_done()) {
            let answer = pending.take_response().map(answer);
            recorder.answered(pending.id, answer.as_ref().map(|answer| answer.status));
            self.ended.insert(number, answer);
        }
    }
}

/// A copy of a migrated database. The migrations take longer than most tests.
fn migrated() -> rusqlite::Result<Database> {
    static IMAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut db = Database::open().expect("the migrations apply");
        db.connection.serialize(MAIN_DB).unwrap().to_vec()
    });
    let mut db = Database::without_tables()?;
    (db.connection).deserialize_read_exact(MAIN_DB, &IMAGE[..], IMAGE.len(), false)?;
    Ok(db)
}

fn answer(response: native::Response) -> Answer {
    let kind = ("content-type", response.content_type.to_owned());
    let headers = response.headers.into_iter().chain([kind]);
    let headers = headers.map(|(name, value)| (name.to_owned(), value));
    Answer::new(response.status, headers.collect(), response.body.as_bytes())
}
