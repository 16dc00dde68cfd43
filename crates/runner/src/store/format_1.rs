//! The context of a run in results format 1, which kept several fields as keys within JSON text.

use autoassoc_api::{Choice, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::{self, Part, Recipe, RowCounts, Scaler};
use crate::plan::{BUNDLE_SIZE, CODE};

#[derive(Serialize, Deserialize)]
pub struct Context {
    recipe: Recipe,
    part: Part,
    architecture: String,
    model_settings: String,
    feature_names: Vec<String>,
    scaler: Option<Scaler>,
    target_columns: Option<(Vec<String>, Scaler)>,
    rows: RowCounts,
    simd: String,
}

impl Context {
    pub fn migrate(self) -> serde_json::Result<record::Context> {
        let Self { recipe, part, architecture, model_settings, feature_names, scaler, target_columns, rows, simd } =
            self;
        let mut model_settings: Settings = serde_json::from_str(&model_settings)?;
        let mut dataset_settings = serde_json::from_str::<Choice>(&recipe.dataset)?.settings;
        let mut optimizer_settings = serde_json::from_str::<Choice>(&recipe.optimizer)?.to_block();
        optimizer_settings.shift_remove(CODE);
        Ok(record::Context {
            architecture: serde_json::from_str(&architecture)?,
            preparation: take(&mut model_settings, "row preparation")?.unwrap_or_default(),
            image_width: take(&mut model_settings, "image width")?,
            member_column: take(&mut dataset_settings.clone(), "model_per")?,
            bundle_size: take(&mut dataset_settings, BUNDLE_SIZE)?,
            model_settings,
            dataset_settings,
            optimizer_settings,
            recipe,
            part,
            feature_names: feature_names.into(),
            scaler: scaler.map(Into::into),
            target_columns,
            rows,
            simd,
        })
    }
}

fn take<T: DeserializeOwned>(settings: &mut Settings, key: &str) -> serde_json::Result<Option<T>> {
    settings.shift_remove(key).map(serde_json::from_value).transpose()
}
