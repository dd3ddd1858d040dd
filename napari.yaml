name: napari-aam
display_name: Active Appearance Models
visibility: public
categories: [Annotation, Segmentation, Measurement, IO]
contributions:
  commands:
    - id: napari-aam.dock
      title: Active Appearance Model
      python_name: napari_aam.viewer.widgets.dock:Dock
    - id: napari-aam.train
      title: Train an Active Appearance Model
      python_name: napari_aam.viewer.widgets.plugin_widgets:TrainWidget
    - id: napari-aam.search
      title: Search with an Active Appearance Model
      python_name: napari_aam.viewer.widgets.plugin_widgets:SearchWidget
    - id: napari-aam.read
      title: Open landmarks and outlines
      python_name: napari_aam.viewer.file_plugins:get_reader
    - id: napari-aam.write
      title: Save landmarks and outlines
      python_name: napari_aam.viewer.file_plugins:write_layers
    - id: napari-aam.bone
      title: Open the synthetic bones
      python_name: napari_aam.viewer.sample_data:bone
    - id: napari-aam.chop
      title: Open the synthetic chops
      python_name: napari_aam.viewer.sample_data:chop
    - id: napari-aam.ring
      title: Open the synthetic rings
      python_name: napari_aam.viewer.sample_data:ring
    - id: napari-aam.kidney
      title: Open the synthetic kidney
      python_name: napari_aam.viewer.sample_data:kidney

  widgets:
    - command: napari-aam.dock
      display_name: Active Appearance Model
    - {command: napari-aam.train, display_name: Train}
    - {command: napari-aam.search, display_name: Search}

  menus:
    napari/layers/segment:
      - command: napari-aam.dock
      - command: napari-aam.train
      - command: napari-aam.search
    napari/layers/annotate:
      - command: napari-aam.dock

  sample_data:
    - {command: napari-aam.bone, key: bone, display_name: Bone among look-alikes (synthetic)}
    - {command: napari-aam.chop, key: chop, display_name: Chop with a varied inside (synthetic)}
    - {command: napari-aam.ring, key: ring, display_name: Heart wall with a hole (synthetic)}
    - {command: napari-aam.kidney, key: kidney, display_name: "Kidney with a core, in 3D (synthetic)"}

  readers:
    # Not every *.csv: napari would then ask which reader to use whenever one of its own is dropped.
    # Patterns are made lower case and names are not, hence the missing initials.
    - command: napari-aam.read
      accepts_directories: false
      filename_patterns:
        ["*.asf", "*.tps", "*.pts", "*.roi", "*.zip", "*.geojson", "*.json", "*.ljson", "*.xml",
         "*.txt", "*.tsv", "*esults*.csv", "*andmarks*.csv", "*ollected?ata*.csv", "*.xlsx"]

  # Each format twice, so that it is offered for Shapes or for Points, but never for an image alone.
  writers:
    - command: napari-aam.write
      layer_types: &shapes ["shapes+", "points*", "image?"]
      display_name: ImageJ ROIs
      filename_extensions: [.zip, .roi]
    - {command: napari-aam.write, layer_types: *shapes, display_name: tpsDig, filename_extensions: [.tps]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: QuPath GeoJSON, filename_extensions: [.geojson]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: LabelMe, filename_extensions: [.json]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: AAM-API shape, filename_extensions: [.asf]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: Points file, filename_extensions: [.pts]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: menpo LJSON, filename_extensions: [.ljson]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: dlib XML, filename_extensions: [.xml]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: Table, filename_extensions: [.tsv]}
    - {command: napari-aam.write, layer_types: *shapes, display_name: "Text, x and y", filename_extensions: [.txt]}
    - command: napari-aam.write
      layer_types: &points ["points+", "image?"]
      display_name: ImageJ ROIs
      filename_extensions: [.zip, .roi]
    - {command: napari-aam.write, layer_types: *points, display_name: tpsDig, filename_extensions: [.tps]}
    - {command: napari-aam.write, layer_types: *points, display_name: QuPath GeoJSON, filename_extensions: [.geojson]}
    - {command: napari-aam.write, layer_types: *points, display_name: LabelMe, filename_extensions: [.json]}
    - {command: napari-aam.write, layer_types: *points, display_name: AAM-API shape, filename_extensions: [.asf]}
    - {command: napari-aam.write, layer_types: *points, display_name: Points file, filename_extensions: [.pts]}
    - {command: napari-aam.write, layer_types: *points, display_name: menpo LJSON, filename_extensions: [.ljson]}
    - {command: napari-aam.write, layer_types: *points, display_name: dlib XML, filename_extensions: [.xml]}
    - {command: napari-aam.write, layer_types: *points, display_name: Table, filename_extensions: [.tsv]}
    - {command: napari-aam.write, layer_types: *points, display_name: "Text, x and y", filename_extensions: [.txt]}
