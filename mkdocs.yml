site_name: randnet
theme:
  name: readthedocs
nav:
  - Recipes: index.md
  - Guides:
      - installing.md
      - tutorial.md
      - choosing.md
      - losses.md
      - tables.md
      - series.md
      - images.md
      - forecasting.md
      - outputs.md
      - networks.md
      - equations.md
      - scaling.md
      - devices.md
      - deployment.md
      - study.md
      - plots.md
      - migrating.md
  - Reference:
      - api.md
      - terms.md
      - auto.md
      - layers.md
      - threads-and-precision.md
      - compatibility.md
      - file-format.md
      - exports.md
      - rivals.md
      - changelog.md
  - Figures:
      - performance.md
      - accuracy.md
      - papers.md
  - Inside:
      - maths.md
      - architecture.md
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - tables
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
            extensions: [tools/shared_docs.py]
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            heading_level: 3
            filters: ["!^_", "!_$"]
