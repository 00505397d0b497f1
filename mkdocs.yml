site_name: randnet
theme:
  name: readthedocs
nav:
  - index.md
  - Getting started:
      - installing.md
      - tutorial.md
      - migrating.md
  - Using it:
      - choosing.md
      - tables.md
      - series.md
      - outputs.md
      - forecasting.md
      - images.md
      - threads-and-precision.md
      - scaling.md
      - devices.md
      - rivals.md
      - study.md
      - plots.md
      - file-format.md
      - deployment.md
      - api.md
      - changelog.md
  - Evidence:
      - performance.md
      - accuracy.md
      - papers.md
  - Inside:
      - maths.md
      - architecture.md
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
