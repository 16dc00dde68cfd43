//! Settings as columns of `runs`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Cell, CellType, Choice, Column, ColumnSchema, Output, Role, Setting, Traits, is_path_key, runs};
use autoassoc_experiment::{Catalogue, Field};
use serde_json::Value as Json;

use serde::Deserialize;

/// One setting of one configuration.
#[derive(Clone)]
pub struct SettingValue {
    pub column: Arc<ColumnSchema>,
    pub cell: Cell,
}

impl SettingValue {
    /// Its key within its block, unless it names the block or its kind.
    pub fn key(&self) -> Option<&str> {
        self.column.setting.as_ref()?.key.as_deref()
    }
}

/// A type of block whose settings become columns.
#[derive(Clone, Copy)]
pub enum Block {
    Dataset,
    Model,
    Optimizer,
}

impl Block {
    pub const ALL: [Self; 3] = [Self::Dataset, Self::Model, Self::Optimizer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dataset => "dataset",
            Self::Model => "model",
            Self::Optimizer => "optimizer",
        }
    }

    /// The roles of a kind's own settings, and of those that every kind has.
    fn roles(self) -> (Role, Role) {
        match self {
            Self::Dataset => (Role::Data, Role::Data),
            Self::Model => (Role::Architecture, Role::Training),
            Self::Optimizer => (Role::Training, Role::Training),
        }
    }

    fn setting(self, key: Option<&str>) -> Option<Setting> {
        Some(Setting { block: self.name().into(), key: key.map(str::to_owned) })
    }

    fn declared(self, output: &Output) -> ColumnSchema {
        let key = (output.name == runs::MODEL_BOTTLENECK.name()).then_some("bottleneck");
        ColumnSchema { setting: self.setting(key), ..ColumnSchema::of(output, &format!("[[{}]]", self.name())) }
    }

    fn of_field(self, key: &str, field: &Field, role: Role) -> ColumnSchema {
        ColumnSchema {
            meaning: field.description.clone(),
            traits: Traits::of(field.role.unwrap_or(role)),
            setting: self.setting(Some(key)),
            ..ColumnSchema::metric(
                &format!("{}_{key}", self.name()),
                field.cell_type(),
                &format!("[[{}]]", self.name()),
            )
        }
    }
}

/// Makes settings into columns, with one copy of each column's declaration for all of a sweep's configurations.
pub struct Columns<'a> {
    catalogue: &'a Catalogue,
    declared: HashMap<String, Arc<ColumnSchema>>,
}

impl<'a> Columns<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        Self { catalogue, declared: HashMap::new() }
    }

    /// A column that every block of its type has.
    pub fn fixed<T>(&mut self, block: Block, column: Column<T>, value: impl Into<Cell>) -> SettingValue {
        self.value(column.name().to_owned(), value.into(), || block.declared(&column.output()))
    }

    /// Every setting of a block's plugin as `BLOCK_KEY`, defaults included.
    pub fn of(&mut self, block: Block, choice: &Choice) -> Vec<SettingValue> {
        self.nested(block, block.name(), "", block.roles(), choice)
    }

    fn nested(
        &mut self,
        block: Block,
        family: &str,
        prefix: &str,
        roles: (Role, Role),
        choice: &Choice,
    ) -> Vec<SettingValue> {
        let schema = &self.catalogue[family];
        let own = schema.kinds[&choice.kind].fields.iter().map(|field| (field, roles.0));
        let mut values = vec![];
        for (field, role) in own.chain(schema.common.iter().map(|field| (field, roles.1))) {
            let key = format!("{prefix}{}", field.name);
            let value = choice.settings.get(&field.name).unwrap_or(&field.default);
            let plugin = field.family.as_ref().and_then(|family| Some((family, Choice::deserialize(value).ok()?)));
            let cell = match (&plugin, value) {
                (Some((_, inner)), _) => inner.kind.as_str().into(),
                // Only the file's name, so that tables do not depend on where the experiment lies.
                (_, Json::String(path)) if is_path_key(&field.name) => {
                    Path::new(path).file_name().map(|name| name.to_string_lossy().into_owned()).into()
                }
                (_, Json::Array(paths)) if is_path_key(&field.name) => {
                    let name =
                        |path: &Json| Some(Path::new(path.as_str()?).file_name()?.to_string_lossy().into_owned());
                    (&Json::from_iter(paths.iter().filter_map(name))).into()
                }
                _ => value.into(),
            };
            values.push(self.value(format!("{}_{key}", block.name()), cell, || block.of_field(&key, field, role)));
            if let Some((family, inner)) = plugin {
                let role = field.role.unwrap_or(role);
                values.extend(self.nested(block, family, &format!("{key}_"), (role, role), &inner));
            }
        }
        values
    }

    fn value(&mut self, name: String, cell: Cell, declare: impl FnOnce() -> ColumnSchema) -> SettingValue {
        SettingValue { column: self.declared.entry(name).or_insert_with(|| Arc::new(declare())).clone(), cell }
    }
}

/// The declaration of a setting that is known only by its column's name, as in a manifest that has no schema.
///
/// `None` if no type of block has columns of such names.
pub fn setting_schema(catalogue: &Catalogue, name: &str) -> Option<ColumnSchema> {
    let block = Block::ALL.into_iter().find(|block| name.starts_with(block.name()))?;
    if let Some(output) = runs::SETTINGS.iter().find(|output| output.name == name) {
        return Some(block.declared(output));
    }
    let key = name[block.name().len()..].strip_prefix('_')?;
    let (family, (own_role, common_role)) = (&catalogue[block.name()], block.roles());
    let own = family.kinds.values().flat_map(|kind| &kind.fields).map(|field| (field, own_role));
    let fields = own.chain(family.common.iter().map(|field| (field, common_role)));
    // A plugin within a setting has keys that start with that setting's.
    let known = fields.filter(|(field, _)| key == field.name || field.family.is_some() && key.starts_with(&field.name));
    Some(match known.max_by_key(|(field, _)| field.name.len()) {
        Some((field, role)) => block.of_field(key, field, role),
        None => ColumnSchema {
            traits: Traits::of(own_role),
            setting: block.setting(Some(key)),
            ..ColumnSchema::metric(name, CellType::Text, block.name())
        },
    })
}

/// An order of variants that does not depend on how the file was arranged.
pub fn sort_key(settings: &[SettingValue]) -> Vec<Cell> {
    settings.iter().map(|setting| setting.cell.clone()).collect()
}
