use autoassoc_api::{Dataset, Error, Request, Result, Source};
use schemars::JsonSchema;
use serde::Deserialize;

/// Rows that a program hands to the library. They are in no file, so the command line cannot read them.
#[derive(Deserialize, JsonSchema)]
pub struct Memory {
    /// The name that the program gave them.
    id: String,
}

impl Memory {
    /// The name that it is registered under.
    pub const KIND: &str = "memory";
}

impl Source for Memory {
    /// Planning comes here only for rows that it was not given.
    fn load(&self, _: &Request) -> Result<Dataset> {
        Err(Error::setting("id", format!("the rows `{}` were in a program's memory; run that program again", self.id)))
    }
}
