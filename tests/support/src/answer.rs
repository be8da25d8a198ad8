use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

/// An HTTP response, read to its end.
#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub text: String,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    pub(crate) fn new(status: u16, headers: Vec<(String, String)>, body: &[u8]) -> Self {
        Self {
            status,
            headers,
            text: String::from_utf8_lossy(body).into_owned(),
            json: serde_json::from_slice(body).unwrap_or_default(),
        }
    }

    /// Reads one response from a connection that was written to by hand.
    pub fn read(stream: impl Read) -> Self {
        let mut stream = BufReader::new(stream);
        let status = loop {
            let first = read_line(&mut stream);
            let code = first.split(' ').nth(1).and_then(|code| code.parse().ok());
            match code.unwrap_or_else(|| panic!("{first:?} is not a status line")) {
                100 => read_line(&mut stream),
                status => break status,
            };
        };
        let headers = std::iter::repeat_with(|| read_line(&mut stream))
            .map_while(|line| {
                let (name, value) = line.split_once(':')?;
                Some((name.to_owned(), value.trim().to_owned()))
            })
            .collect();
        let head = Self::new(status, headers, b"");
        let mut body = Vec::new();
        if head.header("transfer-encoding").is_some() {
            while let size @ 1.. = u64::from_str_radix(&read_line(&mut stream), 16).unwrap() {
                (&mut stream).take(size).read_to_end(&mut body).unwrap();
                read_line(&mut stream);
            }
        } else {
            let length = head.header("content-length").map(|n| n.parse().unwrap());
            let mut rest = stream.take(length.unwrap_or(u64::MAX));
            rest.read_to_end(&mut body).unwrap();
        }
        Self::new(status, head.headers, &body)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, value) = headers.find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// The problem's `code`, or "" if this is not a problem.
    pub fn code(&self) -> &str {
        self.json["code"].as_str().unwrap_or_default()
    }

    /// Asserts a 200, and gives the body.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{:.2000}", self.text);
        self.json.clone()
    }

    /// Asserts this refusal, and gives the body.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        let found = (self.status, self.code());
        assert_eq!(found, (status, code), "{:.2000}", self.text);
        self.json.clone()
    }
}

/// Asserts a 400 whose `detail` holds each of these words.
#[track_caller]
pub fn invalid(answer: Answer, words: &[&str]) {
    let problem = answer.refused(400, "invalid_request");
    let detail = problem["detail"].as_str().unwrap();
    for word in words {
        assert!(detail.contains(word), "{word:?} is not in {detail:?}");
    }
}

fn read_line(stream: &mut impl BufRead) -> String {
    let mut line = String::new();
    stream.read_line(&mut line).expect("a response");
    line.trim_end().to_owned()
}
