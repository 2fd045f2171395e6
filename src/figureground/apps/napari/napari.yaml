name: figureground
display_name: figureground
categories: [Segmentation]
contributions:
  commands:
    - id: figureground.segment
      title: Segment a layer
      python_name: figureground.apps.napari.widget:SegmentWidget
  widgets:
    - command: figureground.segment
      display_name: Segment
