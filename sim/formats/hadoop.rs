//! Hadoop's configuration: `yarn-site.xml`, `capacity-scheduler.xml` and `fair-scheduler.xml`.

mod properties;
mod xml;

use std::path::Path;

use roxmltree::Node;

use self::properties::Properties;
use super::setting;
use super::text::{SMALL, Text, problem_with};
use crate::origin::{Problem, Problems, Setting};
use crate::results::Finding;
use crate::yarn::Allocations;

/// In the order in which the ResourceManager loads them.
const SITE_FILES: [&str; 3] = ["core-site.xml", "yarn-site.xml", "capacity-scheduler.xml"];
const ALLOCATION_FILE_KEY: &str = "yarn.scheduler.fair.allocation.file";

/// What Hadoop's files say about YARN.
#[derive(Clone, Debug, Default)]
pub struct Hadoop {
    /// Each `yarn.` property once, with variables expanded; then the Fair scheduler's allocations, flattened.
    pub settings: Vec<Setting>,
    /// Properties that are repeated, or that a final one overrules.
    pub findings: Vec<Finding>,
}

/// Reads a folder, or one of its files.
pub fn read(path: &Path) -> Result<Hadoop, Problems> {
    let (mut properties, mut allocations) = (Properties::default(), Vec::new());
    let mut load = |file: &Path, properties: &mut Properties| {
        let text = Text::read(file, SMALL)?;
        let document = xml::parse(&text)?;
        match document.root_element() {
            root if root.has_tag_name("allocations") => allocations = queue(&text, root)?.flatten(),
            root => properties.load(&text, root, 0)?,
        }
        Ok::<_, Problem>(())
    };
    let mut problems = Vec::new();
    if path.is_dir() {
        let site_files = SITE_FILES.map(|name| path.join(name));
        for file in site_files.iter().filter(|file| file.exists()) {
            problems.extend(load(file, &mut properties).err());
        }
        // The folder is usually a copy, so the file is sought in it and not where the cluster keeps it.
        let named = properties.raw(ALLOCATION_FILE_KEY).and_then(|file| Path::new(file.trim()).file_name());
        let candidates =
            named.map(|name| path.join(name)).into_iter().chain([path.join("fair-scheduler.xml")]);
        match candidates.into_iter().find(|file| file.is_file()) {
            Some(file) => problems.extend(load(&file, &mut properties).err()),
            None if site_files[1..].iter().any(|file| file.exists()) => {}
            None => problems.push(problem_with(
                path,
                "holds none of yarn-site.xml, capacity-scheduler.xml and fair-scheduler.xml",
                "give the ResourceManager's configuration folder, often /etc/hadoop/conf",
            )),
        }
    } else {
        problems.extend(load(path, &mut properties).err());
    }
    let mut hadoop = properties.finish(&mut problems);
    hadoop.settings.extend(allocations);
    Problems::unless_empty(problems).map(|()| hadoop)
}

/// `<allocations>`, or a queue in it.
fn queue(text: &Text, node: Node<'_, '_>) -> Result<Allocations, Problem> {
    let name = node.attribute("name").unwrap_or_default().trim();
    let mut tree = Allocations { name: name.into(), settings: Vec::new(), queues: Vec::new() };
    let entry = |prefix: &str, child: Node<'_, '_>| {
        let (key, value) = (format!("{prefix}{}", child.tag_name().name()), xml::content(child));
        xml::refuse_template(&value, text.origin(xml::line(text, child)))?;
        Ok::<_, Problem>(setting(&key, value.trim(), text.origin(xml::line(text, child))))
    };
    for child in xml::elements(text, node)? {
        match (child.tag_name().name(), child.attribute("name").map(str::trim)) {
            ("queue" | "pool", None | Some("")) => {
                return Err(text.problem(
                    xml::line(text, child),
                    "the queue has no name",
                    "add name=\"...\"",
                ));
            }
            ("queue" | "pool", _) => tree.queues.push(queue(text, child)?),
            ("user", Some(user)) => {
                for limit in xml::elements(text, child)? {
                    tree.settings.push(entry(&format!("user.{user}."), limit)?);
                }
            }
            _ if child.first_element_child().is_some() => {}
            _ => tree.settings.push(entry("", child)?),
        }
    }
    Ok(tree)
}
