site_name: cliquekit
theme: {name: readthedocs, highlightjs: false}  # which would come from a CDN
use_directory_urls: false  # so that it opens from a folder too
strict: true
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
hooks: [scripts/site_pages.py]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/labelling.md
      - tutorials/camera.md
      - tutorials/auditing.md
      - tutorials/cliques.md
      - tutorials/svm.md
  - Labelling:
      - discovery.md
      - review.md
      - detectors.md
      - compact.md
      - datasets.md
      - auditing.md
      - evaluation.md
      - masks-and-tracks.md
      - large-images.md
      - counts.md
      - discovery-method.md
  - Cliques:
      - cliques.md
      - graph-files.md
      - clique-methods.md
  - Kernel machines:
      - svm.md
      - svm-method.md
  - Reference:
      - reference.md
      - api.md
      - tables.md
      - scale.md
      - limits.md
      - glossary.md
      - architecture.md
      - CHANGELOG.md
  - Benchmarks:
      - benchmarks/README.md
      - benchmarks/labelling.md
      - benchmarks/datasets.md
      - benchmarks/cliques.md
      - benchmarks/svm.md
