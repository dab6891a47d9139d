//! Cards that are named or described instead of found.

use vramtune::bytes::Bytes;
use vramtune::device::{Device, Evidence, Machine, Os, Target, catalogue};
use vramtune::error::Result;

use crate::common::assert_contains;

/// An empty text leaves that choice unset.
fn choose_on(os: Os, gpu: &str, vram: &str, used: &str) -> Result<Device> {
    let gpu = Some(gpu.to_owned()).filter(|name| !name.is_empty());
    let mut target = Target {
        gpu,
        used: used.parse().ok(),
        os: Some(os),
        ..Target::default()
    };
    target.set_size(vram.parse().ok());
    Machine::default().device(&target).map(Option::unwrap)
}

fn choose(gpu: &str, vram: &str, used: &str) -> Result<Device> {
    choose_on(Os::Linux, gpu, vram, used)
}

/// The capacity and what is available, in MiB.
fn room(os: Os, gpu: &str, vram: &str, used: &str) -> (u64, u64) {
    let device = choose_on(os, gpu, vram, used).unwrap();
    (device.capacity.0 >> 20, device.available().0 >> 20)
}

fn named(gpu: &str) -> Device {
    choose(gpu, "", "").unwrap()
}

#[test]
fn every_card_answers_to_its_own_name() {
    assert!(catalogue().len() >= 160);
    for card in catalogue() {
        let device = named(&card.name);
        assert_eq!(
            (&device.name, device.capacity, device.evidence),
            (&card.name, card.capacity, Evidence::Catalogue)
        );
    }
}

#[test]
fn brands_and_case_do_not_matter() {
    for name in [
        "GeForce RTX 3060",
        "rtx 3060",
        "RTX3060",
        "nvidia RTX 3060",
        "RTX 3060 12GB",
    ] {
        assert_eq!(named(name).name, "NVIDIA GeForce RTX 3060");
    }
    assert_eq!(named("t4").name, "Tesla T4");
    assert_eq!(named("A100-SXM4-40GB").name, "NVIDIA A100-SXM4-40GB");
}

#[test]
fn a_name_with_two_sizes_means_the_smaller() {
    let gib = |name| named(name).capacity.in_gib().ceil();
    assert_eq!(
        ["RTX 3080", "RTX 3080 10GB", "RTX 3080 12GB"].map(gib),
        [10.0, 10.0, 12.0]
    );
    assert_eq!(["RTX 5060 Ti", "RTX 5060 Ti 16GB"].map(gib), [8.0, 16.0]);
}

#[test]
fn a_part_of_a_name_is_enough_where_one_card_is_meant() {
    for (typed, meant) in [
        ("RTX 4050 Laptop", "NVIDIA GeForce RTX 4050 Laptop GPU"),
        ("4050", "NVIDIA GeForce RTX 4050 Laptop GPU"),
        ("3060", "NVIDIA GeForce RTX 3060"),
        ("3060 lap", "NVIDIA GeForce RTX 3060 Laptop GPU"),
        ("rtx3050 mobile", "NVIDIA GeForce RTX 3050 Laptop GPU"),
        ("4060ti 16 GB", "NVIDIA GeForce RTX 4060 Ti 16GB"),
        ("V100-PCIE-32GB", "Tesla V100-PCIE-32GB"),
        ("P100", "Tesla P100-PCIE-16GB"),
        ("A100 80GB", "NVIDIA A100-SXM4-80GB"),
        ("A10", "NVIDIA A10"),
        ("T4 16GB", "Tesla T4"),
        ("6000 ada", "NVIDIA RTX 6000 Ada Generation"),
    ] {
        assert_eq!(named(typed).name, meant, "{typed}");
    }
}

#[test]
fn an_ambiguous_name_lists_its_cards_unless_a_size_settles_it() {
    let refusal = |name| choose(name, "", "").unwrap_err().to_string();
    assert_contains(
        &refusal("V100"),
        &["any of 4", "Tesla V100-SXM2-16GB", "Tesla V100-PCIE-32GB"],
    );
    assert_contains(&refusal("RTX 6000"), &["Quadro RTX 6000", "RTX 6000 Ada"]);
    assert_contains(&refusal("TITAN"), &["TITAN RTX", "TITAN Xp"]);
    assert_contains(
        &refusal("RTX PRO 6000"),
        &["Server Edition", "Workstation Edition"],
    );
    assert_contains(&refusal("RTX 30"), &["No GPU is known"]);
    assert_eq!(choose("A100", "40GB", "").unwrap().chip.capability, (8, 0));
    assert_eq!(
        choose("RTX 4060 Ti", "16GB", "").unwrap().name,
        "NVIDIA GeForce RTX 4060 Ti 16GB"
    );
}

#[test]
fn no_capacity_is_above_the_lowest_that_logs_show() {
    for (name, lowest) in [
        ("RTX 2060", 5735),
        ("RTX 2080 Ti", 10825),
        ("RTX 3090", 24124),
        ("L4", 22560),
    ] {
        assert!(
            (lowest - 64..=lowest).contains(&(named(name).capacity.0 >> 20)),
            "{name}"
        );
    }
}

#[test]
fn a_size_on_the_box_loses_the_drivers_share_and_a_desktop() {
    assert_eq!(room(Os::Linux, "", "8GB", ""), (7776, 7356));
    assert_eq!(room(Os::Linux, "", "8 gb", "0"), (7776, 7776));
    assert_eq!(room(Os::Linux, "RTX 3070", "", ""), (7776, 7356));
    assert_eq!(room(Os::Linux, "T4", "16GB", ""), (14913, 14913));
    assert_eq!(
        room(Os::Linux, "", "80GB", "").0,
        room(Os::Linux, "", "80GB", "").1
    );
}

#[test]
fn any_other_size_is_cudas_capacity() {
    for size in ["8GiB", "8192MiB", "8192MB"] {
        assert_eq!(
            room(Os::Linux, "RTX 3070", size, ""),
            (8192, 8192),
            "{size}"
        );
    }
    assert_eq!(room(Os::Linux, "", "7.5GB", ""), (7680, 7680));
}

#[test]
fn windows_reports_the_whole_card_and_grants_less() {
    for (name, size) in [("RTX 3070", ""), ("", "8GB"), ("", "8192MiB")] {
        assert_eq!(
            room(Os::Windows, name, size, ""),
            (8192, 7142),
            "{name}{size}"
        );
    }
    assert_eq!(room(Os::Windows, "GTX 1650", "", ""), (4096, 3276));
    assert_eq!(room(Os::Windows, "RTX 3070", "", "2GB"), (8192, 6144));
    assert_eq!(room(Os::Windows, "RTX 3070", "", "0"), (8192, 7776));
}

#[test]
fn another_card_keeps_the_system_and_the_switch_that_were_given() {
    let l4 = catalogue()
        .iter()
        .find(|card| card.name == "NVIDIA L4")
        .unwrap();
    for no_sysmem_fallback in [false, true] {
        let target = Target {
            os: Some(Os::Windows),
            no_sysmem_fallback,
            ..Target::default()
        }
        .with_card("3060");
        let chosen = Machine::default().device(&target).unwrap();
        let other = Device::instead_of(chosen.as_ref(), l4);
        assert_eq!((other.os, other.spills), (Os::Windows, !no_sysmem_fallback));
    }
    assert_eq!(Device::instead_of(None, l4).os, Os::Linux);
}

#[test]
fn an_unknown_name_gets_suggestions_unless_it_has_a_size() {
    let refusal = |name| choose(name, "", "").unwrap_err().to_string();
    assert_contains(
        &refusal("RTX 3091"),
        &["`RTX 3091`", "NVIDIA GeForce RTX 3090", "--vram"],
    );
    assert_contains(&refusal("NVIDIA"), &["vramtune gpus"]);
    let device = choose("RTX 3091", "20GiB", "").unwrap();
    assert_eq!(
        (device.name.as_str(), device.capacity, device.evidence),
        ("RTX 3091", Bytes::gib(20), Evidence::Typed)
    );
}

#[test]
fn a_size_alone_takes_a_chip_of_its_class_and_a_named_card_keeps_its_own() {
    let multiprocessors = |size| choose("", size, "").unwrap().chip.multiprocessors;
    assert!(
        ["4GB", "8GB", "24GB", "80GB"]
            .map(multiprocessors)
            .is_sorted_by(|small, large| small < large)
    );
    let device = choose("T4", "15109MiB", "109MiB").unwrap();
    assert_eq!(
        (device.chip, device.available()),
        (named("T4").chip, Bytes::mib(15000))
    );
}

#[test]
fn impossible_sizes_are_refused() {
    assert_contains(
        &choose("T4", "", "16GB").unwrap_err().cause,
        &["--used", "Tesla T4"],
    );
    assert_contains(&choose("", "8GB", "9GB").unwrap_err().cause, &["--used"]);
    assert_contains(&choose("", "0", "").unwrap_err().cause, &["--vram"]);
}
