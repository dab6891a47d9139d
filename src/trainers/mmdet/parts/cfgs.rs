//! The `train_cfg` and `test_cfg` that a detector hands to its heads.

use super::keys::{find_in, limit};
use crate::config::Node;
use crate::error::Result;

pub struct Cfgs<'a> {
    pub train: Option<Node<'a>>,
    pub test: Option<Node<'a>>,
}

impl<'a> Cfgs<'a> {
    /// Releases before 2.9 kept them beside the `model`, at the top of the `config`.
    pub fn read(config: &Node<'a>, model: &Node<'a>) -> Result<Self> {
        let find = |key| match model.find(key)? {
            Some(cfg) => Ok(Some(cfg)),
            None => config.find(key),
        };
        Ok(Self {
            train: find("train_cfg")?,
            test: find("test_cfg")?,
        })
    }

    /// The parts of both that belong to one head of a two-stage detector, such as `rpn`.
    pub fn of_head(&self, key: &str) -> Result<Self> {
        Ok(Self {
            train: find_in(self.train.as_ref(), key)?,
            test: find_in(self.test.as_ref(), key)?,
        })
    }

    /// The `train_cfg`, for a `head` that cannot train without one.
    pub fn training(&self, head: &Node) -> Result<&Node<'a>> {
        let missing = || head.error("has no `train_cfg`", "Set `model.train_cfg` in the config");
        self.train.as_ref().ok_or_else(missing)
    }

    /// A limit in `test_cfg`, such as `nms_pre`, or `u64::MAX` if there is none.
    pub fn test_limit(&self, key: &str) -> Result<u64> {
        Ok(limit(self.test.as_ref(), key)?.unwrap_or(u64::MAX))
    }
}
