//! What earlier releases wrote and rely on keeps working.

mod migrations;
