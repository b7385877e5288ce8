site_name: bayestab
site_description: Bayesian analysis of incomplete and matched tables of counts
use_directory_urls: false # so that the pages open from disk

theme:
  name: readthedocs
  highlightjs: false # it would load a script from the network

nav:
  - index.md
  - Guide:
      - input.md
      - incomplete.md
      - mechanisms.md
      - matched.md
      - bayes-factors.md
      - sensitivity.md
      - plots-and-reports.md
      - saving.md
      - from-r.md
  - Reference:
      - api.md
      - methods.md
      - limits.md
      - validation.md
      - performance.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
