//! The public datasets that are built in. `bundled/README.md` credits them.

use autoassoc_api::{Dataset, Request, Result, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::File;
use crate::read::{Format, Reader};

fn load(csv: &'static str, own_roles: &[&str], request: &Request) -> Result<Dataset> {
    let file = File { label: Some("label".into()), ..File::at("") };
    let roles = own_roles.iter().map(|&role| role.to_owned()).chain(request.role_columns.clone());
    let reader = Reader::from_text(csv.as_bytes(), &Format::default())?;
    let dataset = file.interpret(reader, &Request { role_columns: roles.collect() })?;
    Ok(Dataset { notes: vec![], ..dataset })
}

/// Fisher's iris flowers: 150 rows, 4 features, 3 species.
#[derive(Deserialize, JsonSchema)]
pub struct Iris {}

impl Source for Iris {
    fn load(&self, request: &Request) -> Result<Dataset> {
        load(include_str!("../bundled/iris.csv"), &[], request)
    }
}

/// Chemical analyses of wines: 178 rows, 13 features, 3 cultivars.
#[derive(Deserialize, JsonSchema)]
pub struct Wine {}

impl Source for Wine {
    fn load(&self, request: &Request) -> Result<Dataset> {
        load(include_str!("../bundled/wine.csv"), &[], request)
    }
}

/// Cell nuclei from breast masses, the Wisconsin diagnostic set: 569 rows, 30 features, 2 classes.
#[derive(Deserialize, JsonSchema)]
pub struct BreastCancer {}

impl Source for BreastCancer {
    fn load(&self, request: &Request) -> Result<Dataset> {
        load(include_str!("../bundled/breast_cancer.csv"), &[], request)
    }
}

/// Handwritten digits: 1,797 images of 8 × 8 pixels, 10 classes.
#[derive(Deserialize, JsonSchema)]
pub struct Digits {}

impl Source for Digits {
    fn load(&self, request: &Request) -> Result<Dataset> {
        Ok(Dataset { image_width: Some(8), ..load(include_str!("../bundled/digits.csv"), &[], request)? })
    }
}

/// Frames of speech: 9,961 rows, 12 cepstral features, 9 speakers. An utterance's frames stay together and are
/// scored together, and `split = "given"` is the published split.
#[derive(Deserialize, JsonSchema)]
pub struct JapaneseVowels {}

impl Source for JapaneseVowels {
    fn load(&self, request: &Request) -> Result<Dataset> {
        let dataset = load(include_str!("../bundled/japanese_vowels.csv"), &["utterance", "split"], request)?;
        Ok(Dataset { group: Some("utterance".into()), given_split: Some("split".into()), ..dataset })
    }
}
