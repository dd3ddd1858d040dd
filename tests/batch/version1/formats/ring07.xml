<?xml version='1.0' encoding='utf-8'?>
<dataset>
  <images>
    <image file="ring07.bmp">
      <box top="90" left="95" width="85" height="86" napari-aam="napari-aam {&quot;count&quot;:48,&quot;paths&quot;:[{&quot;runs&quot;:[[0,24]],&quot;name&quot;:&quot;wall&quot;},{&quot;runs&quot;:[[24,24]],&quot;outer&quot;:false,&quot;hole&quot;:true,&quot;name&quot;:&quot;cavity&quot;}],&quot;size&quot;:[256,256]}">
        <part name="00" x="126" y="91" />
        <part name="01" x="136" y="90" />
        <part name="02" x="146" y="92" />
        <part name="03" x="155" y="96" />
        <part name="04" x="163" y="104" />
        <part name="05" x="170" y="113" />
        <part name="06" x="175" y="123" />
        <part name="07" x="179" y="133" />
        <part name="08" x="178" y="143" />
        <part name="09" x="175" y="152" />
        <part name="10" x="168" y="161" />
        <part name="11" x="159" y="168" />
        <part name="12" x="149" y="173" />
        <part name="13" x="138" y="175" />
        <part name="14" x="127" y="174" />
        <part name="15" x="116" y="170" />
        <part name="16" x="107" y="164" />
        <part name="17" x="100" y="155" />
        <part name="18" x="96" y="146" />
        <part name="19" x="95" y="135" />
        <part name="20" x="97" y="123" />
        <part name="21" x="102" y="112" />
        <part name="22" x="108" y="103" />
        <part name="23" x="116" y="96" />
        <part name="24" x="131" y="111" />
        <part name="25" x="137" y="109" />
        <part name="26" x="143" y="110" />
        <part name="27" x="149" y="112" />
        <part name="28" x="154" y="116" />
        <part name="29" x="158" y="121" />
        <part name="30" x="161" y="127" />
        <part name="31" x="163" y="133" />
        <part name="32" x="163" y="139" />
        <part name="33" x="161" y="145" />
        <part name="34" x="157" y="150" />
        <part name="35" x="151" y="155" />
        <part name="36" x="145" y="157" />
        <part name="37" x="137" y="158" />
        <part name="38" x="131" y="157" />
        <part name="39" x="124" y="153" />
        <part name="40" x="119" y="150" />
        <part name="41" x="116" y="145" />
        <part name="42" x="114" y="140" />
        <part name="43" x="113" y="134" />
        <part name="44" x="115" y="128" />
        <part name="45" x="118" y="122" />
        <part name="46" x="122" y="117" />
        <part name="47" x="126" y="113" />
      </box>
    </image>
  </images>
</dataset>
